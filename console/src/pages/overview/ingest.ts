// The rate of ingest, from the server's own counters, whether or not anything stores them.
import { fetchText } from "../../api/client";
import { serverNow } from "../../clock";

export interface Ingest {
  samplesPerSecond: number;
  /** What the rate covers: the last minutes or, until this page has seen enough, all since the start. */
  isRecent: boolean;
  activeSeries: number;
}

/** Senders write in bursts, so a shorter window would mislead. */
const SHORTEST_WINDOW_MS = 25_000;
const LONGEST_WINDOW_MS = 300_000;

let seen: { timeMs: number; samples: number; started: number }[] = [];

/** The sum of each metric's series. */
function totalsOf(exposition: string): Partial<Record<string, number>> {
  const totals: Partial<Record<string, number>> = {};
  for (const [, name = "", value] of exposition.matchAll(/^(tocsin_\w+)(?:\{.*\})? (\S+)$/gm)) {
    totals[name] = (totals[name] ?? 0) + Number(value);
  }
  return totals;
}

export async function loadIngest(signal: AbortSignal): Promise<Ingest> {
  const totals = totalsOf(await fetchText("metrics", { signal }));
  const now = {
    timeMs: serverNow(),
    samples: totals.tocsin_storage_samples_total ?? 0,
    started: totals.tocsin_process_start_time_seconds ?? 0,
  };
  seen = seen.filter(
    (old) => old.started === now.started && now.timeMs - old.timeMs < LONGEST_WINDOW_MS,
  );
  const [oldest] = seen;
  seen.push(now);
  const isRecent = oldest !== undefined && now.timeMs - oldest.timeMs >= SHORTEST_WINDOW_MS;
  const from = isRecent ? oldest : { timeMs: now.started * 1000, samples: 0 };
  return {
    samplesPerSecond: (now.samples - from.samples) / Math.max((now.timeMs - from.timeMs) / 1000, 1),
    isRecent,
    activeSeries: totals.tocsin_storage_active_series ?? 0,
  };
}
