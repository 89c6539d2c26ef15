// A card with a chart that loads its own data.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Labels } from "../api/client";
import type { Span } from "../api/prometheus";
import { queryRange, type RangeCache } from "../api/range-query";
import { serverNow } from "../clock";
import { compareText, distinctNames, distinguish } from "../format/labels";
import { formatValue, guessUnit } from "../format/values";
import { useLoad } from "../load";
import { RangePicker, rangeParams, untilNow, useRange } from "../range";
import { href, setParams, useLocation, useParam } from "../router";
import { Button, Card, Dialog, LinkButton, Loaded, Note, StaleNote } from "../ui";
import { CHART_HEIGHT, Chart, type ChartProps } from "./chart";

/** A query and what its series are called. */
export interface ChartQuery {
  expr: string;
  name?: (labels: Labels) => string;
}

interface QueryChartProps extends Omit<ChartProps, "data" | "names" | "alone" | "onAlone"> {
  /** Unique on its page, as the URL names the enlarged chart by it. */
  title: string;
  expr: string | readonly (string | ChartQuery)[];
}

async function loadAll(
  queries: readonly ChartQuery[],
  span: Span,
  cache: RangeCache,
  signal: AbortSignal,
) {
  const past = span.startMs < serverNow() ? untilNow(span) : span;
  const results = await Promise.all(
    queries.map(({ expr }) => queryRange(expr, past, signal, cache)),
  );
  const all = results.flatMap(({ series }, query) => series.map((one) => ({ ...one, query })));
  const sets = all.map(({ labels }) => labels);
  const fallbacks = distinctNames(sets);
  const names = distinguish(
    all.map(({ query, labels }, i) => queries[query]?.name?.(labels) ?? fallbacks[i] ?? ""),
    sets,
  );
  const series = all
    .map((one, i) => ({ ...one, name: names[i] ?? "" }))
    .sort((a, b) => a.query - b.query || compareText(a.name, b.name));
  return {
    span,
    hasHistograms: results.some(({ histograms = [] }) => histograms.length > 0),
    names: series.map(({ name }) => name),
    data: {
      times: results[0]?.times ?? [],
      paired: results[0]?.paired,
      series,
      warnings: results.flatMap((one) => one.warnings ?? []),
    },
  };
}

/** Whether an element is in or near the window. */
function useInSight() {
  const element = useRef<HTMLDivElement>(null);
  const [inSight, setInSight] = useState(true);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => setInSight(entries.at(-1)?.isIntersecting ?? true),
      { rootMargin: "400px" },
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, inSight] as const;
}

/** A cache that lasts as long as the queries stay the same. */
export function useRangeCache(exprs: readonly string[]): RangeCache {
  const key = JSON.stringify(exprs);
  return useMemo((): RangeCache => {
    void key;
    return new Map();
  }, [key]);
}

/** The line that the chart of this title shows alone. The URL has `only=TITLE: NAME` for each. */
export function useAlone(title: string) {
  const all = useLocation().params.getAll("only");
  const prefix = `${title}: `;
  const others = all.filter((one) => !one.startsWith(prefix));
  const set = (name: string | undefined) =>
    setParams({ only: name === undefined ? others : [...others, prefix + name] });
  return [all.find((one) => one.startsWith(prefix))?.slice(prefix.length), set] as const;
}

/** Enlarging is a step in the browser's history, so that Back undoes it. */
function useEnlarged(title: string) {
  const [enlarged, setEnlarged] = useParam("chart");
  const pushed = useRef<string>();
  const enlarge = () => {
    setParams({ chart: title }, { push: true });
    pushed.current = location.hash;
  };
  const shrink = () => {
    if (pushed.current === location.hash) history.back();
    else setEnlarged("");
    pushed.current = undefined;
  };
  return [enlarged === title, enlarge, shrink] as const;
}

/** Without a `span` it shows the page's range, and dragging zooms the page. */
export function QueryChart({ expr, span, ...props }: QueryChartProps) {
  const queries = [expr].flat().map((one) => (typeof one === "string" ? { expr: one } : one));
  const exprs = queries.map((query) => query.expr);
  const range = useRange();
  const { params } = useLocation();
  const [isEnlarged, enlarge, shrink] = useEnlarged(props.title);
  const [frame, inSight] = useInSight();
  const cache = useRangeCache(exprs);
  const [alone, onAlone] = useAlone(props.title);
  const load = useLoad(
    (signal) => loadAll(queries, span ?? range.span, cache, signal),
    [...exprs, span ? `${span.startMs}-${span.endMs}` : range.key],
    { live: inSight || isEnlarged },
  );

  const unit = props.unit ?? guessUnit(exprs[0] ?? "");
  const onZoom = props.onZoom ?? (span ? undefined : range.zoom);
  const isCut = load.data?.data.warnings.some((warning) => warning.includes("truncated"));
  const chart = (height: number) => (
    <div class="chart-slot" style={{ minHeight: `${height}px` }}>
      <Loaded from={load}>
        {(loaded) => <Chart {...props} {...loaded} {...{ unit, onZoom, height, alone, onAlone }} />}
      </Loaded>
      {load.data?.hasHistograms && (
        <Note>The result has native histograms, which Explore shows as a heat map.</Note>
      )}
      {isCut && <Note tone="warning">There are more series than one chart can show.</Note>}
    </div>
  );
  const [only, ...others] = load.data?.data.series ?? [];
  const latest = others.length === 0 ? only?.values.at(-1) : undefined;
  const shownRange = span ? { from: `${span.startMs}`, to: `${span.endMs}` } : rangeParams(params);
  const actions = (
    <>
      {typeof latest === "number" && <strong class="num">{formatValue(latest, unit)}</strong>}
      <span class="chart-tools">
        <LinkButton
          kind="quiet"
          small
          icon="chart"
          title="Open in Explore"
          href={href("/explore", { expr: exprs, ...shownRange })}
        />
        <Button kind="quiet" small icon="enlarge" title="Enlarge" onClick={enlarge} />
      </span>
    </>
  );
  return (
    <div ref={frame} class="chart-card">
      <Card title={props.title} actions={actions}>
        {chart(props.height ?? CHART_HEIGHT)}
      </Card>
      {isEnlarged && (
        <Dialog wide title={props.title} onClose={shrink}>
          <div class="stack">
            <StaleNote />
            {!span && <RangePicker />}
            {chart(Math.round(innerHeight * 0.58))}
          </div>
        </Dialog>
      )}
    </div>
  );
}
