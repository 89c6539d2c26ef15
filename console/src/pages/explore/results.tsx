// The results of Explore's queries, as a graph, a heat map or a table, and as CSV.
import { useMemo } from "preact/hooks";
import { ApiError, messageOf, type Labels } from "../../api/client";
import { listExemplars, type Exemplars } from "../../api/exemplars";
import { fromClassicBuckets, isClassicBucket, type Histogram } from "../../api/histogram";
import {
  query,
  type HistogramSample,
  type RangeResult,
  type Sample,
  type Series,
  type Span,
} from "../../api/prometheus";
import { meanOfEachStep, queryRange, type RangeCache } from "../../api/range-query";
import { Chart, HeatMap, useAlone } from "../../chart";
import { distinctNames, distinguish, selector, sharedLabels } from "../../format/labels";
import { formatValue, guessObservedUnit, guessUnit, type Unit } from "../../format/values";
import { untilNow, type Range } from "../../range";
import { LabelList, Table, Time, type Column } from "../../ui";
import { QueryLink } from "./frame";
import { HistogramCell } from "./histogram-cell";

/** What one query gave. It fails alone, so the others still show. */
export interface Outcome {
  expr: string;
  graph?: RangeResult;
  exemplars?: Exemplars;
  samples?: Sample[];
  histograms?: HistogramSample[];
  notes: string[];
  error?: string;
}

async function loadGraph(
  expr: string,
  asHeatMap: boolean,
  span: Span,
  cache: RangeCache,
  signal: AbortSignal,
): Promise<RangeResult> {
  // The buckets of a heat map must all be of one moment.
  const graph = await queryRange(expr, span, signal, asHeatMap ? undefined : cache);
  const hasClassic = asHeatMap && graph.series.some(isClassicBucket);
  const mean = meanOfEachStep(expr, span);
  if (!mean || !(hasClassic || graph.histograms?.length)) return graph;
  try {
    const means = await queryRange(mean, span, signal);
    if (hasClassic) return means;
    return { ...graph, histograms: means.histograms, histogramTimes: means.histogramTimes };
  } catch (error) {
    if (!(error instanceof ApiError) || error.status === 0) throw error;
    const note = `The heat map shows only the end of each step, as their means failed: ${error.message}`;
    return { ...graph, warnings: [...(graph.warnings ?? []), note] };
  }
}

export async function runQuery(
  expr: string,
  view: string,
  span: Span,
  cache: RangeCache,
  signal: AbortSignal,
): Promise<Outcome> {
  try {
    if (view !== "table") {
      const notes: string[] = [];
      const [graph, exemplars] = await Promise.all([
        loadGraph(expr, view === "heat", span, cache, signal),
        listExemplars(expr, span, signal).catch((error) => {
          notes.push(`The exemplars cannot be read: ${messageOf(error)}`);
          return undefined;
        }),
      ]);
      return { expr, graph, exemplars, notes: [...(graph.warnings ?? []), ...notes] };
    }
    const { samples, histograms, text, warnings } = await query(expr, untilNow(span).endMs, signal);
    return {
      expr,
      samples,
      histograms,
      notes: text === undefined ? warnings : [`The result is a string: ${text}`],
    };
  } catch (error) {
    // That is no fault of this query, and its last result is still worth showing.
    if (
      error instanceof ApiError &&
      (error.status === 0 || (error.status > 500 && error.code !== "timeout"))
    )
      throw error;
    return { expr, notes: [], error: messageOf(error).replace(/^invalid parameter "query": /, "") };
  }
}

/** A histogram gives a row for its count, one for its sum and one for each bucket. */
function histogramRows({ labels, histogram, timeMs }: HistogramSample): Sample[] {
  const { count, sum, buckets } = histogram;
  const parts = [
    ["count", count] as const,
    ["sum", sum] as const,
    ...buckets.map((one) => [`bucket ${one.lower} to ${one.upper}`, one.count] as const),
  ];
  return parts.map(([part, value]) => ({
    labels: { ...labels, __histogram__: part },
    value,
    timeMs,
  }));
}

/** A long step gives a row for its lowest value and one for its highest, at its end. */
function lineRows({ labels, values }: Series, { times, paired = 0 }: RangeResult): Sample[] {
  const lowest = { ...labels, __extreme__: "lowest" };
  const highest = { ...labels, __extreme__: "highest" };
  return values.flatMap((value, i) => {
    if (value === null) return [];
    if (i >= paired) return { labels, value, timeMs: times[i] ?? 0 };
    const other = values[i ^ 1] ?? value;
    const timeMs = times[i | 1] ?? 0;
    return i % 2 === 0
      ? { labels: lowest, value: Math.min(value, other), timeMs }
      : { labels: highest, value: Math.max(value, other), timeMs };
  });
}

/** The title of the chart that has the lines of all queries. */
export const RESULT_CHART = "Result";

/** What the CSV holds: all samples, or those of the line that the chart shows alone. */
export function allSamples(
  outcomes: readonly Outcome[],
  asHeatMap: boolean,
  alone?: string,
): Sample[] {
  const named = (labels: Labels, expr: string) =>
    outcomes.length > 1 ? { __query__: expr, ...labels } : labels;
  const { data, names } = chartsOf(outcomes, asHeatMap);
  const only = data.series.find((_, i) => names[i] === alone);
  return outcomes.flatMap(({ expr, graph, samples = [], histograms = [] }) => {
    if (!graph) {
      return [...samples, ...histograms.flatMap(histogramRows)].map((one) => ({
        ...one,
        labels: named(one.labels, expr),
      }));
    }
    const lines = graph.series
      .filter(({ values }) => !only || values === only.values)
      .flatMap(({ labels, values }) => lineRows({ labels: named(labels, expr), values }, graph));
    const buckets = (only ? [] : (graph.histograms ?? [])).flatMap(({ labels, values }) =>
      values.flatMap((histogram, i) => {
        const timeMs = graph.histogramTimes?.[i] ?? 0;
        return histogram ? histogramRows({ labels: named(labels, expr), histogram, timeMs }) : [];
      }),
    );
    return [...lines, ...buckets];
  });
}

function sharedUnit(outcomes: readonly Outcome[]): Unit {
  const [unit = "none", ...others] = new Set(
    outcomes.flatMap(({ expr, error }) => (error ? [] : guessUnit(expr))),
  );
  return others.length === 0 ? unit : "none";
}

/** The lines of all queries in one chart. Each query's histograms have a heat map of their own. */
function chartsOf(outcomes: readonly Outcome[], withClassicBuckets: boolean) {
  // Graphs differ at most by their last times.
  const [longest] = outcomes
    .flatMap(({ graph }) => graph ?? [])
    .sort((a, b) => b.times.length - a.times.length);
  const parts = outcomes.map((outcome, i) => {
    const { series = [], histograms = [] } = outcome.graph ?? {};
    const lines = withClassicBuckets ? series.filter((one) => !isClassicBucket(one)) : series;
    return {
      ...outcome,
      title: outcomes.length > 1 ? `Query ${i + 1}` : "Result",
      lines: lines.map(({ labels, values }) => ({
        values,
        labels: outcomes.length > 1 ? { query: String(i + 1), ...labels } : labels,
      })),
      heat: withClassicBuckets ? [...histograms, ...fromClassicBuckets(series)] : histograms,
    };
  });
  const lined = parts.filter(({ lines }) => lines.length > 0);
  // A query that has a heat map shows its exemplars there.
  const traced = lined.filter(({ exemplars, heat }) => exemplars?.total && heat.length === 0);
  const found = traced.flatMap(({ exemplars }) => exemplars ?? []);
  // Several quantiles of one histogram have the same exemplars.
  const distinct = [...new Map(found.map((one) => [JSON.stringify(one), one])).values()];
  const series = lined.flatMap(({ lines }) => lines);
  const sets = series.map(({ labels }) => labels);
  return {
    data: { times: longest?.times ?? [], paired: longest?.paired, series },
    names: distinguish(distinctNames(sets), sets),
    unit: sharedUnit(lined),
    exemplars: {
      shown: distinct.flatMap(({ shown }) => shown),
      total: distinct.reduce((sum, { total }) => sum + total, 0),
    },
    fitsExemplars: traced.every(({ expr }) => /histogram_(quantile|avg)|_sum\b/.test(expr)),
    heated: parts.filter(({ heat }) => heat.length > 0),
  };
}

interface ResultGraphProps {
  outcomes: readonly Outcome[];
  range: Range;
  /** Whether series with an `le` label go into the heat maps too. */
  asHeatMap: boolean;
}

export function ResultGraph({ outcomes, range, asHeatMap }: ResultGraphProps) {
  const { heated, ...lines } = useMemo(() => chartsOf(outcomes, asHeatMap), [outcomes, asHeatMap]);
  const [alone, onAlone] = useAlone(RESULT_CHART);
  const look = { onZoom: range.zoom, height: 380 };
  return (
    <div class="stack">
      {lines.data.series.length > 0 && (
        <Chart title={RESULT_CHART} {...lines} {...look} alone={alone} onAlone={onAlone} />
      )}
      {heated.map(({ title, expr, graph, heat, exemplars }) => (
        <HeatMap
          key={title}
          title={title}
          times={graph?.histogramTimes ?? []}
          series={heat}
          unit={guessObservedUnit(expr)}
          exemplars={exemplars}
          {...look}
        />
      ))}
    </div>
  );
}

interface Row extends Sample {
  key: string;
  expr: string;
  unit: Unit;
  /** If set, `value` is its count. */
  histogram?: Histogram;
  observedUnit?: Unit;
}

function rowsOf(outcomes: readonly Outcome[]): Row[] {
  const rows = outcomes.flatMap(({ expr, samples = [], histograms = [] }) => {
    const observedUnit = guessObservedUnit(expr);
    const unit = guessUnit(expr);
    return [
      ...samples,
      ...histograms.map((one) => ({ ...one, value: one.histogram.count, observedUnit })),
    ].map((row) => ({ ...row, expr, unit }));
  });
  return rows.map((row, i) => ({ ...row, key: String(i) }));
}

export function ResultTable({ outcomes }: { outcomes: readonly Outcome[] }) {
  const rows = useMemo(() => rowsOf(outcomes), [outcomes]);
  const shared = rows.length > 1 ? sharedLabels(rows.map(({ labels }) => labels)) : {};
  const series: Column<Row> = {
    title: "Series",
    sort: ({ labels }) => selector(labels),
    cell: ({ labels }) => (
      <span class="row">
        {labels.__name__ && !shared.__name__ && (
          <QueryLink expr={selector(labels)}>{labels.__name__}</QueryLink>
        )}
        <LabelList labels={labels} omit={["__name__", ...Object.keys(shared)]} />
      </span>
    ),
  };
  const asked: Column<Row> = {
    title: "Query",
    sort: ({ expr }) => expr,
    cell: ({ expr }) => <span class="mono wrap">{expr}</span>,
  };
  const time: Column<Row> = {
    title: "Time",
    sort: (row) => row.timeMs,
    cell: (row) => <Time ms={row.timeMs} />,
  };
  const value: Column<Row> = {
    title: "Value",
    numeric: true,
    sort: (row) => row.value,
    cell: (row) =>
      row.histogram ? (
        <HistogramCell histogram={row.histogram} unit={row.observedUnit ?? "none"} />
      ) : (
        <>
          <div>{Number.isFinite(row.value) ? row.value : formatValue(row.value)}</div>
          {row.unit !== "none" && <div class="muted small">{formatValue(row.value, row.unit)}</div>}
        </>
      ),
  };
  const hasTimes = rows.some((row) => row.timeMs !== rows[0]?.timeMs);
  return (
    <>
      {Object.keys(shared).length > 0 && (
        <div class="row shared-labels">
          <span class="muted small">In every row</span>
          <LabelList labels={shared} />
        </div>
      )}
      <Table
        label="Result"
        rows={rows}
        rowKey={(row) => row.key}
        columns={[
          ...(outcomes.length > 1 ? [asked] : []),
          series,
          ...(hasTimes ? [time] : []),
          value,
        ]}
      />
    </>
  );
}
