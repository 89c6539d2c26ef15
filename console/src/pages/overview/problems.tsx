// Why an alert could be missed, or data lost: the same list as in `tocsin status`.
import { useState } from "preact/hooks";
import { rpc, type Int64 } from "../../api/client";
import { formatCount, plural } from "../../format/values";
import type { Load } from "../../load";
import { href } from "../../router";
import { Badge, Button, Card, ErrorNote, Stat, Time } from "../../ui";

const SHOWN_IN_AREA = 3;

interface Problem {
  area: string;
  code: string;
  text: string;
  since_ms?: Int64;
  other_workspace: string;
  nodes: string[];
}

export interface ProblemList {
  problems: Problem[];
  omitted: Record<string, number>;
}

export const listProblems = (signal: AbortSignal): Promise<ProblemList> =>
  rpc("AlertService/ListProblems", { all_workspaces: true }, signal);

export const countProblems = ({ problems, omitted }: ProblemList): number =>
  Object.values(omitted).reduce((sum, count) => sum + count, problems.length);

const PAGE_OF_AREA: Partial<Record<string, string>> = {
  storage: "/explore/cardinality",
  cluster: "/cluster",
  targets: "/targets",
  rules: "/rules",
  delivery: "/history",
  alerts: "/alerts",
};

export function ProblemsStat({ load }: { load: Load<ProblemList> }) {
  const isUnknown = load.stale || load.error !== undefined;
  const list = isUnknown ? undefined : load.data;
  const count = list && countProblems(list);
  const areas = [...new Set(list?.problems.map(({ area }) => area))].join(", ");
  return (
    <Stat
      label="Problems"
      value={count === undefined ? "–" : formatCount(count)}
      detail={isUnknown ? "not known" : list && (areas || "none in any workspace you can read")}
      tone={count || isUnknown ? "critical" : undefined}
    />
  );
}

function ProblemLine({ problem }: { problem: Problem }) {
  const { area, text, since_ms, other_workspace, nodes } = problem;
  const page = problem.code === "rota_gap" ? "/rotas" : PAGE_OF_AREA[area];
  const Line = page ? "a" : "div";
  const params = other_workspace ? { workspace: other_workspace } : {};
  return (
    <Line class="line" href={page && href(page, params)}>
      <Badge tone="critical">{area}</Badge>
      <span class="line-text">
        <span>{text}</span>
        {other_workspace && <span class="muted small">In the workspace {other_workspace}</span>}
        {nodes.length > 0 && <span class="muted small">On {nodes.join(", ")}</span>}
      </span>
      <span class="muted small">{since_ms && <Time ms={since_ms} ago />}</span>
    </Line>
  );
}

/** Nothing while the server reports none. */
export function ProblemsCard({ load }: { load: Load<ProblemList> }) {
  const [showsAll, setShowsAll] = useState(false);
  if (load.error && !load.stale) {
    return <ErrorNote error={`Problems cannot be listed: ${load.error}`} retry={load.reload} />;
  }
  if (!load.data?.problems.length) return null;
  const { problems } = load.data;
  // The list is sorted by area.
  const shown = problems.filter(
    ({ area }, i) => showsAll || problems[i - SHOWN_IN_AREA]?.area !== area,
  );
  const hidden = countProblems(load.data) - shown.length;
  const more =
    shown.length < problems.length ? (
      <Button small onClick={() => setShowsAll(true)}>
        Show {formatCount(hidden)} more
      </Button>
    ) : (
      hidden > 0 && <span class="muted">{plural(hidden, "more problem")} not listed</span>
    );
  return (
    <Card title="Alerts may be missed, or data lost" flush actions={more}>
      <ul class="lines" role="alert">
        {shown.map((problem, i) => (
          <li key={i}>
            <ProblemLine problem={problem} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
