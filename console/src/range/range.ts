// The time range of a page: `range=6h` follows the clock; `from=MS&to=MS` stands still.
import { useMemo } from "preact/hooks";
import type { Span } from "../api/prometheus";
import { serverNow } from "../clock";
import { parseDuration } from "../format/time";
import { useBeat } from "../refresh";
import { setParams, useLocation, type Params } from "../router";

export interface Range {
  span: Span;
  /** Such as "6h"; undefined if the range stands still. */
  last: string | undefined;
  /** Changes when the viewer picks another range, but not as time passes. */
  key: string;
  zoom: (span: Span) => void;
}

const SHORTEST_MS = 10_000;
const LATEST_MS = Date.UTC(9999, 0);

function zoom({ startMs, endMs }: Span): void {
  const from = Math.max(0, Math.round(Math.min(startMs, endMs - SHORTEST_MS)));
  setParams(
    { range: undefined, from: String(from), to: String(Math.round(endMs)) },
    { push: true },
  );
}

export function showLast(range: string): void {
  setParams({ range, from: undefined, to: undefined }, { push: true });
}

/** The part of a span that has happened: nothing has samples at a time still to come. */
export function untilNow({ startMs, endMs }: Span): Span {
  const untilMs = Math.min(endMs, serverNow());
  return { startMs: Math.min(startMs, untilMs - 1), endMs: untilMs };
}

/** What makes a link keep the range. */
export function rangeParams(params: URLSearchParams): Params {
  return Object.fromEntries(["range", "from", "to"].map((name) => [name, params.get(name) ?? ""]));
}

export function useRange(fallback = "1h"): Range {
  const { params } = useLocation();
  const [from, to] = [Number(params.get("from") ?? NaN), Number(params.get("to"))];
  const fixed = from >= 0 && from < to && to < LATEST_MS;
  const wanted = params.get("range") ?? "";
  const last = fixed ? undefined : parseDuration(wanted) ? wanted : fallback;
  const beat = useBeat();
  return useMemo(() => {
    void beat; // each one moves the span on
    const key = last ?? `${from}-${to}`;
    if (last === undefined) return { span: { startMs: from, endMs: to }, last, key, zoom };
    const endMs = serverNow();
    const startMs = Math.max(0, endMs - (parseDuration(last) ?? 0));
    return { span: { startMs, endMs }, last, key, zoom };
  }, [beat, last, from, to]);
}
