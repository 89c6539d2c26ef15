// GPU-hours and their cost by job, by namespace, and by a label of the viewer's choice.
import { useEffect, useId, useState } from "preact/hooks";
import { labelNames } from "../../api/prometheus";
import { formatValue } from "../../format/values";
import { useLoadOnce } from "../../load";
import { Button, Card, Note, Table, TextInput, type Column } from "../../ui";
import { IDENTITY, keyOf, useLinker } from "../shared/identity";
import { Meter } from "../shared/meter";
import { formatHours, formatMoney, type GpuHours } from "./hours-report";

interface TableProps {
  rows: readonly GpuHours[];
  currency: string;
}

function figureColumns(currency: string): Column<GpuHours>[] {
  const hours = (title: string, field: "allocated_hours" | "idle_hours"): Column<GpuHours> => ({
    title,
    numeric: true,
    sort: (row) => row[field],
    cell: (row) => formatHours(row[field]),
  });
  const money = (title: string, field: "cost" | "idle_cost"): Column<GpuHours> => ({
    title,
    numeric: true,
    wide: field === "idle_cost",
    sort: (row) => row[field],
    cell: (row) =>
      row.unpriced_hours < row.allocated_hours ? formatMoney(row[field], currency) : "–",
  });
  return [
    hours("Allocated", "allocated_hours"),
    hours("Idle", "idle_hours"),
    {
      title: "Idle share",
      numeric: true,
      wide: currency !== "",
      sort: (row) => row.idle_percent,
      cell: (row) => (
        <Meter share={row.idle_percent / 100}>{formatValue(row.idle_percent, "percent", 2)}</Meter>
      ),
    },
    ...(currency ? [money("Cost", "cost"), money("Idle cost", "idle_cost")] : []),
  ];
}

export function HoursTable({ level, rows, currency }: TableProps & { level: "job" | "namespace" }) {
  const link = useLinker();
  const manyClusters = rows.some(
    ({ dimensions }) => dimensions.cluster !== rows[0]?.dimensions.cluster,
  );
  const namespaceOf = ({ dimensions }: GpuHours) =>
    [manyClusters && dimensions.cluster, dimensions.namespace].filter(Boolean).join(" / ") || "–";
  const job: Column<GpuHours> = {
    title: "Job",
    sort: (row) => row.dimensions.training_job,
    cell: ({ dimensions }) => <a href={link("job", dimensions)}>{dimensions.training_job}</a>,
  };
  const columns: Column<GpuHours>[] = [
    ...(level === "job" ? [job] : []),
    { title: "Namespace", wide: level === "job", sort: namespaceOf, cell: namespaceOf },
    ...figureColumns(currency),
  ];
  return (
    <Card title={`By ${level}`} flush>
      <Table
        label={`GPU-hours by ${level}`}
        rows={rows}
        rowKey={(row) => keyOf(row.dimensions, IDENTITY.job)}
        columns={columns}
        pageSize={20}
        sortParam={`sort_${level}`}
      />
    </Card>
  );
}

async function suggestedLabels(signal: AbortSignal): Promise<string[]> {
  const names = await labelNames('{__name__=~"kube_(pod|namespace|node)_labels"}', signal);
  const own = names.filter((name) => name.startsWith("label_"));
  return [...new Set([...own.map((name) => name.replace("label_", "")), "model", "node", "pod"])];
}

export function LabelChoice({ label, onLabel }: { label: string; onLabel: (to: string) => void }) {
  const [typed, setTyped] = useState(label);
  useEffect(() => setTyped(label), [label]);
  const list = useId();
  const suggested = useLoadOnce(suggestedLabels, []).data ?? [];
  return (
    <form
      class="row"
      onSubmit={(event) => {
        event.preventDefault();
        onLabel(typed.trim());
      }}
    >
      <span>
        <TextInput
          aria-label="Group by a label"
          placeholder="A label, such as team"
          list={list}
          value={typed}
          onValue={setTyped}
        />
      </span>
      <datalist id={list}>
        {suggested.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <Button type="submit">Group</Button>
    </form>
  );
}

export function LabelTable({ label, rows, currency }: TableProps & { label: string }) {
  const valueOf = ({ dimensions }: GpuHours) => Object.values(dimensions)[0];
  if (rows.every((row) => valueOf(row) === undefined)) {
    return (
      <Note>
        No pod, GPU series, namespace or node has the label <code>{label}</code>. kube-state-metrics
        shows only those in its <code>--metric-labels-allowlist</code>.
      </Note>
    );
  }
  const name: Column<GpuHours> = {
    title: label,
    sort: valueOf,
    cell: (row) => valueOf(row) ?? <span class="muted">Without this label</span>,
  };
  return (
    <Card title={`By ${label}`} flush>
      <Table
        label={`GPU-hours by the label ${label}`}
        rows={rows}
        rowKey={(row) => valueOf(row) ?? ""}
        columns={[name, ...figureColumns(currency)]}
        pageSize={20}
        sortParam="sort_label"
      />
    </Card>
  );
}
