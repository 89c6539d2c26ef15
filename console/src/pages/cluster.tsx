// The nodes, the partitions that they own, and how far behind each is.
import { rpc, type Int64 } from "../api/client";
import { ALL_WORKSPACES, may } from "../api/session";
import { formatCount, formatValue, plural } from "../format/values";
import { useLoad } from "../load";
import { ConfirmButton } from "../oncall/forms/actions";
import { Badge, Card, Empty, Loaded, Note, Page, Stat, Table, type Column } from "../ui";

interface ClusterNode {
  name: string;
  live: boolean;
  leader: boolean;
  leaving: boolean;
  partitions: number;
  address: string;
  version: string;
  active_series: Int64;
  disk_bytes: Int64;
}

interface Owner {
  node: string;
  state: "serving" | "filling" | "down";
  outgoing: boolean;
  lag: Int64;
}

interface Partition {
  number: number;
  owners: Owner[];
  log_bytes: Int64;
}

interface ClusterStatus {
  clustered: boolean;
  node: string;
  nodes: ClusterNode[];
  partitions: Partition[];
  problems: string[];
}

const OWNER_TONES = { serving: "ok", filling: "warning", down: "critical" } as const;

const copiesServing = ({ owners }: Partition) =>
  owners.filter((owner) => owner.state === "serving").length;

/** Undefined if all are down, since their lag is not known. */
function worstLag(owners: readonly Owner[]): number | undefined {
  const lags = owners.filter((owner) => owner.state !== "down").map((owner) => Number(owner.lag));
  return lags.length > 0 ? Math.max(...lags) : undefined;
}

function RemoveButton({ name, onRemoved }: { name: string; onRemoved: () => void }) {
  const remove = () => rpc("ClusterService/RemoveNode", { name }).finally(onRemoved);
  return (
    <ConfirmButton small label="Remove" question={`Remove ${name}?`} action={remove}>
      Its partitions move to the other nodes. When all have moved, it exits.
    </ConfirmButton>
  );
}

function nodeColumns(status: ClusterStatus, reload: () => void): Column<ClusterNode>[] {
  const ifLive = (node: ClusterNode, figure: Int64) => (node.live ? Number(figure) : undefined);
  return [
    {
      title: "Node",
      cell: ({ name, live, leader, leaving }) => (
        <span class="row">
          <strong>{name}</strong>
          {!live && <Badge tone="critical">down</Badge>}
          {leader && <Badge tone="info">leader</Badge>}
          {leaving && <Badge tone="warning">leaving</Badge>}
        </span>
      ),
    },
    { title: "Address", wide: true, cell: (node) => node.address || "–" },
    { title: "Version", wide: true, cell: (node) => node.version || "–" },
    { title: "Partitions", numeric: true, cell: (node) => node.partitions },
    {
      title: "Series",
      numeric: true,
      wide: true,
      cell: (node) => formatValue(ifLive(node, node.active_series)),
    },
    {
      title: "Disk",
      numeric: true,
      wide: true,
      cell: (node) => formatValue(ifLive(node, node.disk_bytes), "bytes"),
    },
    {
      title: "",
      numeric: true,
      cell: ({ name, leaving }) =>
        may("admin", ALL_WORKSPACES) &&
        !leaving &&
        status.nodes.length > 2 && <RemoveButton name={name} onRemoved={reload} />,
    },
  ];
}

const PARTITION_COLUMNS: Column<Partition>[] = [
  { title: "No.", sort: (partition) => partition.number, cell: (partition) => partition.number },
  {
    title: "Owners",
    cell: ({ owners }) => (
      <span class="labels">
        {owners.map(({ node, state, outgoing, lag }) => (
          <Badge
            key={node}
            tone={OWNER_TONES[state]}
            title={`${state}, ${plural(Number(lag), "record")} behind`}
          >
            {[node, state !== "serving" && state, outgoing && "outgoing"]
              .filter(Boolean)
              .join(" · ")}
          </Badge>
        ))}
      </span>
    ),
  },
  {
    title: "Lag",
    numeric: true,
    sort: ({ owners }) => worstLag(owners),
    cell: ({ owners }) => formatValue(worstLag(owners)),
  },
];

function Cluster({ status, reload }: { status: ClusterStatus; reload: () => void }) {
  const { nodes, partitions } = status;
  const live = nodes.filter((node) => node.live).length;
  const leader = nodes.find((node) => node.leader)?.name;
  const served = partitions.filter((partition) => copiesServing(partition) > 0).length;
  const alone = partitions.filter((partition) => copiesServing(partition) === 1).length;
  const logBytes = Number(partitions[0]?.log_bytes ?? 0); // they share the log
  return (
    <div class="stack">
      {status.problems.map((problem) => (
        <Note key={problem} tone="warning">
          {problem}
        </Note>
      ))}
      <div class="stats">
        <Stat
          label="Nodes up"
          value={`${live} of ${nodes.length}`}
          detail={`as ${status.node} sees it`}
          tone={live < nodes.length ? "warning" : undefined}
        />
        <Stat
          label="Leader"
          value={leader ?? "none"}
          detail="runs alerting"
          tone={leader ? undefined : "critical"}
        />
        <Stat
          label="Partitions served"
          value={`${served} of ${partitions.length}`}
          detail={alone > 0 && `${formatCount(alone)} by one node only`}
          tone={served < partitions.length ? "critical" : alone > 0 ? "warning" : undefined}
        />
        <Stat
          label="Largest lag"
          value={formatValue(worstLag(partitions.flatMap((partition) => partition.owners)))}
          detail={`records not yet applied; the log holds ${formatValue(logBytes, "bytes")}`}
        />
      </div>
      <Card flush title="Nodes">
        <Table
          label="Nodes"
          rows={nodes}
          rowKey={(node) => node.name}
          columns={nodeColumns(status, reload)}
        />
      </Card>
      <Card flush title="Partitions">
        <Table
          label="Partitions"
          rows={partitions}
          rowKey={(partition) => String(partition.number)}
          columns={PARTITION_COLUMNS}
        />
      </Card>
    </div>
  );
}

export function ClusterPage() {
  const load = useLoad((signal) => rpc<ClusterStatus>("ClusterService/GetStatus", {}, signal), []);
  return (
    <Page title="Cluster">
      <Loaded from={load}>
        {(status) =>
          status.clustered ? (
            <Cluster status={status} reload={load.reload} />
          ) : (
            <Card>
              <Empty icon="nodes" title="This server is a single node">
                It holds all series and runs all alerting. To outlive a machine, start several with{" "}
                <code>--cluster.nats-url</code>; docs/cluster.md has the steps.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
