// The names of jobs, pods and models in lists.
import { distinguish } from "../../format/labels";
import { Badge, Card, type Column } from "../../ui";
import { NAME_OF, useLinker, type Kind } from "./identity";
import type { Reading } from "./readings";

/** By key. No two are alike. */
export function namesOfReadings(kind: Kind, rows: readonly Reading[]): Map<string, string> {
  const names = distinguish(
    rows.map(({ labels }) => NAME_OF[kind](labels)),
    rows.map(({ labels }) => ({ ...labels, __name__: "" })),
  );
  return new Map(rows.map(({ key }, i) => [key, names[i] ?? ""]));
}

export function ThingLink({
  kind,
  row,
  name,
}: {
  kind: Kind;
  row: Reading;
  name: string | undefined;
}) {
  const link = useLinker();
  return (
    <>
      <a class="wrap" href={link(kind, row.labels)}>
        <strong>{name}</strong>
      </a>{" "}
      {row.ended && <Badge>ended</Badge>}
    </>
  );
}

/** The namespace, and the cluster if there are several. */
export function namespaceColumn(rows: readonly Reading[]): Column<Reading> {
  const manyClusters = rows.some(({ labels }) => labels.cluster !== rows[0]?.labels.cluster);
  const placeOf = ({ labels }: Reading) =>
    [manyClusters && labels.cluster, labels.namespace].filter(Boolean).join(" / ");
  return { title: "Namespace", wide: true, sort: placeOf, cell: placeOf };
}

/** In place of a page whose URL fits several things. */
export function WhichOne({ kind, rows }: { kind: Kind; rows: readonly Reading[] }) {
  const names = namesOfReadings(kind, rows);
  return (
    <Card title={`Which ${kind}?`} flush>
      <ul class="lines">
        {rows.map((row) => (
          <li key={row.key} class="line">
            <ThingLink kind={kind} row={row} name={names.get(row.key)} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
