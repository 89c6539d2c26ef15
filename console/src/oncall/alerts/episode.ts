// What is known of an alert: its present state or, once it has ended, what history says of it.
import { rpc, type Double, type Labels } from "../../api/client";
import { href } from "../../router";
import { unlessMissing, type Alert, type HistoryEvent, type Subject } from "../api";
import { readHistory } from "../history/events";

export interface Episode {
  rule: string;
  labels: Labels;
  value?: Double;
  startMs: number;
  /** One of these two is set. `how` is the history's word, or "cleared" if it never fired. */
  live?: Alert;
  end?: { ms: number; how: string };
  /** Only if the alert has had another episode since. */
  nextStartMs?: number;
}

/** Says which episode is meant, in milliseconds. With neither, it is the latest. */
interface Moment {
  /** A time at which it went on. */
  at: string;
  /** A time by which it had just ended. */
  ended: string;
}

const STARTS = ["pending", "firing"];
const ENDS = ["resolved", "cleared"];

const iso = (ms: string | number) => new Date(Number(ms)).toISOString();

/** The episode that an event of history belongs to. */
export function episodeHref({ id, resolved }: Subject, { time_ms }: HistoryEvent): string {
  return href(`/alerts/${id}`, { [resolved ? "ended" : "at"]: time_ms });
}

/** Null if there is no trace of one. */
export async function loadEpisode(
  id: string,
  { at, ended }: Moment,
  signal: AbortSignal,
): Promise<Episode | null> {
  const newest = async (kinds: string[], bounds: object) =>
    (await readHistory({ alert: id, kinds, ...bounds, page_size: 1 }, signal)).events[0];
  const oldest = (kinds: string[], sinceMs: number | string) =>
    newest(kinds, { start: iso(sinceMs), oldest_first: true });

  let last: HistoryEvent | undefined;
  if (Number(ended) > 0) last = await newest(ENDS, { end: iso(ended) });
  else if (Number(at) > 0)
    last = await oldest(ENDS, (await newest(STARTS, { end: iso(at) }))?.time_ms ?? at);
  const next = last && (await oldest(STARTS, Number(last.time_ms) + 1));
  if (!last) {
    const live = await unlessMissing(rpc<Alert>("AlertService/GetAlert", { id }, signal));
    if (live) {
      const { rule, labels, value } = live;
      return { rule, labels, value, startMs: Number(live.starts_at_ms), live };
    }
    last = await newest(ENDS, {});
  }
  const subject = last?.alerts[0];
  if (!last || !subject) return null;
  const fired = last.kind === "resolved";
  const first = await newest([fired ? "firing" : "pending"], { end: iso(last.time_ms) });
  return {
    rule: subject.rule,
    labels: subject.labels,
    value: subject.value,
    startMs: Number((first ?? last).time_ms),
    end: { ms: Number(last.time_ms), how: fired ? last.detail : "cleared" },
    nextStartMs: next && Number(next.time_ms),
  };
}
