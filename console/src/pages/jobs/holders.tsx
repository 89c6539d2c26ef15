// Tables of jobs and of pods.
import type { ComponentChildren } from "preact";
import type { Span } from "../../api/prometheus";
import { Table, type Column } from "../../ui";
import { loadReadings, quantityColumn, type Reading } from "../shared/readings";
import { ThingLink, namesOfReadings, namespaceColumn } from "../shared/thing-link";
import {
  CPU,
  GPUS,
  GPU_MEMORY,
  HEALTH,
  IDLE,
  MEMORY,
  POWER,
  TEMPERATURE,
  USE,
  namesOf,
} from "./quantities";

type Holder = "job" | "pod";

export function loadHolders(
  level: Holder,
  matchers: readonly string[],
  span: Span,
  signal: AbortSignal,
) {
  const quantities = namesOf([
    GPUS,
    IDLE,
    USE,
    GPU_MEMORY,
    TEMPERATURE,
    POWER,
    HEALTH,
    CPU,
    MEMORY,
  ]);
  return loadReadings({ level, quantities, matchers, endedBy: GPUS.name }, span, signal);
}

interface HolderTableProps {
  level: Holder;
  rows: readonly Reading[];
  more?: readonly Column<Reading>[];
  /** What goes after a row's name. */
  mark?: (row: Reading) => ComponentChildren;
}

export function HolderTable({ level, rows, more = [], mark }: HolderTableProps) {
  const names = namesOfReadings(level, rows);
  const hasPods = rows.some(({ labels }) => labels.pod);
  const nodeOf = ({ labels }: Reading) => labels.node;
  const node = { title: "Node", wide: true, sort: nodeOf, cell: nodeOf };
  const wide = { wide: true };
  const columns: Column<Reading>[] = [
    {
      title: level === "job" ? "Job" : hasPods ? "Pod" : "Node",
      sort: ({ key }) => names.get(key),
      cell: (row) => (
        <>
          <ThingLink kind={level} row={row} name={names.get(row.key)} /> {mark?.(row)}
        </>
      ),
    },
    ...(level === "job" ? [namespaceColumn(rows)] : hasPods ? [node] : []),
    quantityColumn(GPUS),
    quantityColumn(IDLE, wide),
    quantityColumn(USE, { meter: true }),
    quantityColumn(GPU_MEMORY, wide),
    quantityColumn(TEMPERATURE, wide),
    quantityColumn(POWER, wide),
    quantityColumn(HEALTH, wide),
    ...(level === "pod" ? [quantityColumn(CPU, wide), quantityColumn(MEMORY, wide)] : []),
    ...more,
  ];
  return (
    <Table
      label={level === "job" ? "Jobs" : hasPods ? "Pods" : "Nodes"}
      rows={rows}
      rowKey={(row) => row.key}
      columns={columns}
      pageSize={15}
    />
  );
}
