// Range queries, as charts need them.
import { serverNow } from "../clock";
import type { Labels } from "./client";
import { toHistogram, type Histogram } from "./histogram";
import { parseMatrix } from "./matrix";
import {
  postQuery,
  seconds,
  unwrap,
  type Envelope,
  type Matrix,
  type RangeResult,
  type Span,
} from "./prometheus";

const ROUND_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
const DAY_MS = 86_400_000;

/** The smallest round step that gives a span no more than `points` steps. */
export function stepFor({ startMs, endMs }: Span, points = 360): number {
  const least = (endMs - startMs) / points;
  const round = ROUND_STEPS_S.find((step) => step * 1000 >= least);
  return round === undefined ? Math.ceil(least / DAY_MS) * DAY_MS : round * 1000;
}

/** How often a query is evaluated within a step to find its extremes. It divides the step. */
function resolutionFor(stepMs: number): number | undefined {
  if (stepMs <= 15_000) return undefined;
  return stepMs <= 120_000 ? 5000 : Math.max(15_000, stepMs / 480);
}

/** The server cuts a result here, and warns that it did. */
const MAX_CHART_SERIES = 2000;

type Part = Required<RangeResult>;

interface Steps {
  firstMs: number;
  lastMs: number;
  stepMs: number;
  resolutionMs?: number;
}

async function loadPart(expr: string, steps: Steps, signal?: AbortSignal): Promise<Part> {
  const { firstMs, lastMs, stepMs, resolutionMs } = steps;
  const ends = Array.from(
    { length: (lastMs - firstMs) / stepMs + 1 },
    (_, i) => firstMs + i * stepMs,
  );
  const times = resolutionMs ? ends.flatMap((end) => [end - stepMs + 1, end]) : ends;
  const form = {
    query: expr,
    limit: String(MAX_CHART_SERIES),
    start: seconds(firstMs),
    end: seconds(lastMs),
    step: seconds(stepMs),
    ...(resolutionMs ? { extremes: seconds(resolutionMs) } : {}),
  };
  const text = await postQuery("query_range", form, signal);
  const stepOf = (time: number) => Math.ceil((Math.round(time * 1000) - firstMs) / stepMs);
  const placeInPair = (time: number, row: (number | null)[]) => {
    const place = 2 * stepOf(time);
    return row[place] === null ? place : place + 1;
  };
  const { rest, values } = parseMatrix(text, times.length, resolutionMs ? placeInPair : stepOf);
  // A step whose extremes are equal has only one.
  for (const row of resolutionMs ? values : []) {
    for (let i = 0; i < row.length; i += 2) row[i + 1] ??= row[i] ?? null;
  }
  const { data, warnings } = unwrap(rest as Envelope<{ result: Matrix }>);
  const series = data.result
    .filter((one) => one.values)
    .map(({ metric }, i) => ({ labels: metric, values: values[i] ?? [] }));
  const histograms = data.result.flatMap(({ metric, histograms: points }) => {
    if (!points) return [];
    const row = new Array<Histogram | null>(ends.length).fill(null);
    for (const [time, json] of points) row[stepOf(time)] = toHistogram(json);
    return { labels: metric, values: row };
  });
  const paired = resolutionMs ? times.length : 0;
  return { times, paired, series, histograms, histogramTimes: ends, warnings };
}

interface Row<Value> {
  labels: Labels;
  values: (Value | null)[];
}

/** Puts the rows of each part, which have that length, after those of the parts before. */
function joinRows<Value>(parts: (readonly [rows: Row<Value>[], length: number])[]): Row<Value>[] {
  const total = parts.reduce((sum, [, length]) => sum + length, 0);
  const joined = new Map<string, Row<Value>>();
  let offset = 0;
  for (const [rows, length] of parts) {
    for (const { labels, values } of rows) {
      const key = JSON.stringify(labels);
      const row = joined.get(key) ?? { labels, values: new Array<Value | null>(total).fill(null) };
      for (let i = 0; i < length; i++) row.values[offset + i] = values[i] ?? null;
      joined.set(key, row);
    }
    offset += length;
  }
  return [...joined.values()];
}

function join(parts: readonly Part[]): Part {
  return {
    times: parts.flatMap(({ times }) => times),
    paired: parts.reduce((sum, { paired }) => sum + paired, 0),
    series: joinRows(parts.map((part) => [part.series, part.times.length])),
    histograms: joinRows(parts.map((part) => [part.histograms, part.histogramTimes.length])),
    histogramTimes: parts.flatMap(({ histogramTimes }) => histogramTimes),
    warnings: [...new Set(parts.flatMap(({ warnings }) => warnings))],
  };
}

/** What a chart keeps of its slow queries, so that a refresh need ask only for the newest steps. */
export type RangeCache = Map<string, { part: Part; askedMs: number; stepMs: number }>;

const WORTH_KEEPING_MS = 200;
const KEPT_FOR_MS = 300_000;
/** Samples may arrive so late. */
const UNSETTLED_MS = 600_000;

/** The steps at the start of `steps` that an earlier answer has settled. */
function settledPart(cache: RangeCache, expr: string, steps: Steps): Part | undefined {
  const kept = cache.get(expr);
  if (kept?.stepMs !== steps.stepMs || serverNow() - kept.askedMs > KEPT_FOR_MS) return undefined;
  const { part, askedMs } = kept;
  const ends = part.histogramTimes;
  const from = ends.indexOf(steps.firstMs);
  const to = ends.filter((end) => end <= Math.min(askedMs - UNSETTLED_MS, steps.lastMs)).length;
  if (from < 0 || to <= from) return undefined;
  const cutRows = <Value>(rows: Row<Value>[], perStep: number) =>
    rows
      .map(({ labels, values }) => ({ labels, values: values.slice(perStep * from, perStep * to) }))
      .filter(({ values }) => values.some((value) => value !== null));
  return {
    times: part.times.slice(2 * from, 2 * to),
    paired: 2 * (to - from),
    series: cutRows(part.series, 2),
    histograms: cutRows(part.histograms, 1),
    histogramTimes: ends.slice(from, to),
    warnings: part.warnings,
  };
}

async function loadCached(
  expr: string,
  steps: Steps,
  cache: RangeCache,
  signal?: AbortSignal,
): Promise<Part[]> {
  const settled = settledPart(cache, expr, steps);
  if (settled) {
    const firstMs = (settled.times.at(-1) ?? 0) + steps.stepMs;
    if (firstMs > steps.lastMs) return [settled];
    return [settled, await loadPart(expr, { ...steps, firstMs }, signal)];
  }
  const [askedMs, started] = [serverNow(), performance.now()];
  const part = await loadPart(expr, steps, signal);
  if (performance.now() - started < WORTH_KEEPING_MS) cache.delete(expr);
  else cache.set(expr, { part, askedMs, stepMs: steps.stepMs });
  return [part];
}

/** These would mean other times in a query for a part of the span. */
const NAMES_ITS_RANGE = /@\s*(start|end)|\b(start|end|range|step)\s*\(/i;

/**
 * Steps fall on multiples of their length, so that a live chart slides and does not shimmer. One
 * more time, the span's very end, makes the newest samples show however long a step is. With a
 * `cache`, long steps give their extremes. Without, each gives the value at its end.
 */
export async function queryRange(
  expr: string,
  span: Span,
  signal?: AbortSignal,
  cache?: RangeCache,
): Promise<RangeResult> {
  const stepMs = stepFor(span);
  const resolutionMs = cache && resolutionFor(stepMs);
  const firstMs = Math.floor(span.startMs / stepMs) * stepMs + (resolutionMs ? stepMs : 0);
  const lastMs = Math.floor(span.endMs / stepMs) * stepMs;
  const steps = { firstMs, lastMs, stepMs, resolutionMs };
  if (NAMES_ITS_RANGE.test(expr)) return loadPart(expr, steps, signal);

  const at = (ms: number) => ({ firstMs: ms, lastMs: ms, stepMs });
  const parts = [
    resolutionMs ? loadCached(expr, steps, cache, signal) : loadPart(expr, steps, signal),
  ];
  // The step that is not yet over.
  const restMs = resolutionMs
    ? Math.floor((span.endMs - 1 - lastMs) / resolutionMs) * resolutionMs
    : 0;
  if (restMs > 0) {
    parts.push(loadPart(expr, { ...at(lastMs + restMs), stepMs: restMs, resolutionMs }, signal));
  }
  if (resolutionMs || span.endMs > lastMs) parts.push(loadPart(expr, at(span.endMs), signal));
  return join((await Promise.all<Part | Part[]>(parts)).flat());
}

/**
 * For heat maps, whose buckets cannot each have an extreme of their own: the mean of each step, so
 * that what happens between two steps counts. Undefined if the steps are short.
 */
export function meanOfEachStep(expr: string, span: Span): string | undefined {
  const stepMs = stepFor(span);
  if (stepMs <= 60_000 || NAMES_ITS_RANGE.test(expr)) return undefined;
  // The line end closes a comment.
  return `avg_over_time((${expr}\n)[${stepMs}ms:${Math.max(60_000, stepMs / 30)}ms])`;
}
