// Charts of those metrics that exist.
import type { ComponentChildren } from "preact";
import { labelValues } from "../../api/prometheus";
import { QueryChart, type ChartQuery } from "../../chart";
import { matcher } from "../../format/labels";
import type { Unit } from "../../format/values";
import { useLoad } from "../../load";
import { ErrorNote } from "../../ui";
import { select } from "./readings";

export interface ChartSpec {
  title: string;
  unit?: Unit;
  /** Each is left out if its `metric` has no series. */
  queries: (ChartQuery & { metric: string })[];
}

interface ChartGridProps {
  title: string;
  actions?: ComponentChildren;
  charts: readonly ChartSpec[];
  /** What the series of a metric must match for it to count. */
  matchers: readonly string[];
  /** Says which charts are left out. */
  nameMissing?: boolean;
}

export function ChartGrid({ title, actions, charts, matchers, nameMissing }: ChartGridProps) {
  const metrics = new Set(charts.flatMap(({ queries }) => queries.map(({ metric }) => metric)));
  const match = select("", [matcher("__name__", [...metrics].join("|"), "=~"), ...matchers]);
  const existing = useLoad((signal) => labelValues("__name__", match, signal), [match]);
  const found = charts.map((chart) => ({
    ...chart,
    queries: chart.queries.filter(({ metric }) => existing.data?.includes(metric)),
  }));
  const shown = found.filter(({ queries }) => queries.length > 0);
  const missing = found.filter(({ queries }) => queries.length === 0).map((chart) => chart.title);
  if (shown.length === 0 && !actions)
    return <ErrorNote error={existing.error} retry={existing.reload} />;
  return (
    <>
      <div class="row section-head">
        <h2 class="spacer">{title}</h2>
        {actions}
      </div>
      <div class="grid">
        {shown.map((chart) => (
          <QueryChart
            key={chart.title}
            title={chart.title}
            unit={chart.unit}
            expr={chart.queries}
          />
        ))}
      </div>
      {nameMissing && !existing.loading && missing.length > 0 && (
        <p class="muted small">Not reported: {missing.join(", ")}.</p>
      )}
    </>
  );
}
