// Prometheus's HTTP API.
import { fetchText, type Labels } from "./client";
import { toHistogram, type Histogram, type HistogramJson, type HistogramSeries } from "./histogram";
import { toNumber } from "./number";

export interface Span {
  startMs: number;
  endMs: number;
}

export interface Sample {
  labels: Labels;
  value: number;
  timeMs: number;
}

export interface HistogramSample {
  labels: Labels;
  histogram: Histogram;
  timeMs: number;
}

export interface InstantResult {
  /** A scalar is one sample without labels; a range vector has many for each series. */
  samples: Sample[];
  /** The samples that are native histograms. */
  histograms: HistogramSample[];
  /** Only for a query that gives a string. */
  text?: string;
  warnings: string[];
}

export interface Series {
  labels: Labels;
  /** One for each of the result's `times`; null where there is no sample. */
  values: (number | null)[];
}

export interface RangeResult {
  /** Milliseconds, ascending. */
  times: number[];
  series: Series[];
  /**
   * So many of the first times are pairs: the start and the end of a step. Their values are the
   * step's lowest and highest, in the order in which they came.
   */
  paired?: number;
  /** A series with both floats and native histograms is in both lists. */
  histograms?: HistogramSeries[];
  /** The times of `histograms`, which are never pairs. */
  histogramTimes?: number[];
  warnings?: string[];
}

export interface Envelope<Data> {
  data: Data;
  warnings?: string[];
  infos?: string[];
}

type Point = [seconds: number, value: string];
type HistogramPoint = [seconds: number, histogram: HistogramJson];
export type Matrix = { metric: Labels; values?: Point[]; histograms?: HistogramPoint[] }[];
type QueryData =
  | {
      resultType: "vector";
      result: { metric: Labels; value?: Point; histogram?: HistogramPoint }[];
    }
  | { resultType: "matrix"; result: Matrix }
  | { resultType: "scalar" | "string"; result: Point };

/** The `data` of a GET below api/v1/. */
export async function getData<Data>(path: string, signal?: AbortSignal): Promise<Data> {
  return (JSON.parse(await fetchText(`api/v1/${path}`, { signal })) as Envelope<Data>).data;
}

/** A few hundred native histograms over a range would otherwise take all of a tab's memory. */
const MAX_ANSWER = {
  bytes: 64e6,
  message: "The result is over 64 MB. Select fewer series, or add histograms up with sum().",
};

export const postQuery = (path: string, form: Record<string, string>, signal?: AbortSignal) =>
  fetchText(
    `api/v1/${path}`,
    { method: "POST", body: new URLSearchParams(form), signal },
    MAX_ANSWER,
  );

export function unwrap<Data>({ data, warnings = [], infos = [] }: Envelope<Data>) {
  return { data, warnings: [...warnings, ...infos] };
}

export const seconds = (ms: number) => (ms / 1000).toFixed(3);

function toSample(labels: Labels, [time, value]: Point): Sample {
  return { labels, value: toNumber(value), timeMs: Math.round(time * 1000) };
}

function samplesOf(matrix: Matrix) {
  return {
    samples: matrix.flatMap(({ metric, values = [] }) => values.map((at) => toSample(metric, at))),
    histograms: matrix.flatMap(({ metric, histograms = [] }) =>
      histograms.map(([time, json]) => ({
        labels: metric,
        histogram: toHistogram(json),
        timeMs: Math.round(time * 1000),
      })),
    ),
  };
}

/** Without a time, at the server's now. */
export async function query(
  expr: string,
  timeMs?: number,
  signal?: AbortSignal,
): Promise<InstantResult> {
  const form = { query: expr, ...(timeMs === undefined ? {} : { time: seconds(timeMs) }) };
  const text = await postQuery("query", form, signal);
  const { data, warnings } = unwrap(JSON.parse(text) as Envelope<QueryData>);
  switch (data.resultType) {
    case "vector": {
      const matrix = data.result.map(({ metric, value, histogram }) => ({
        metric,
        values: value && [value],
        histograms: histogram && [histogram],
      }));
      return { warnings, ...samplesOf(matrix) };
    }
    case "matrix":
      return { warnings, ...samplesOf(data.result) };
    case "scalar":
      return { warnings, samples: [toSample({}, data.result)], histograms: [] };
    case "string":
      return { warnings, samples: [], histograms: [], text: data.result[1] };
  }
}

const MAX_NAMES = "10000";

function listNames(path: string, match?: string, signal?: AbortSignal): Promise<string[]> {
  const params = new URLSearchParams({ limit: MAX_NAMES, ...(match ? { "match[]": match } : {}) });
  return getData(`${path}?${params.toString()}`, signal);
}

/** Of the series that a selector matches, or of all. */
export const labelNames = (match?: string, signal?: AbortSignal): Promise<string[]> =>
  listNames("labels", match, signal);

export const labelValues = (name: string, match?: string, signal?: AbortSignal) =>
  listNames(`label/${encodeURIComponent(name)}/values`, match, signal);
