// Ends the calls that wait for a hung server. A slow query is left to finish for as long as the
// server answers anything at all, if only its health check.

const PROBE_AFTER_MS = 2000;
const SILENCE_MS = 10_000;
/** A little over the server's default for --query.timeout, whose message says more. */
const LONGEST_CALL_MS = 130_000;

export class Timeout extends Error {}

const waiting = new Set<AbortController>();
let timers: ReturnType<typeof setTimeout>[] = [];

function probe(): void {
  const signal = AbortSignal.timeout(SILENCE_MS - PROBE_AFTER_MS);
  fetch("-/healthy", { signal }).then(restartWatch, () => undefined);
}

function giveUp(): void {
  for (const call of waiting) call.abort(new Timeout("The server does not answer."));
}

function restartWatch(): void {
  timers.forEach(clearTimeout);
  timers = waiting.size ? [setTimeout(probe, PROBE_AFTER_MS), setTimeout(giveUp, SILENCE_MS)] : [];
}

/** Rejects with a Timeout if the server falls silent. `call` must end when its signal says so. */
export async function withTimeout<T>(
  call: (signal: AbortSignal) => Promise<T>,
  cancel?: AbortSignal | null,
): Promise<T> {
  const own = new AbortController();
  const signal = cancel ? AbortSignal.any([cancel, own.signal]) : own.signal;
  const limit = setTimeout(
    () => own.abort(new Timeout("The server took too long to answer.")),
    LONGEST_CALL_MS,
  );
  waiting.add(own);
  if (waiting.size === 1) restartWatch();
  try {
    return await call(signal);
  } catch (error) {
    throw own.signal.aborted ? own.signal.reason : error;
  } finally {
    clearTimeout(limit);
    waiting.delete(own);
    if (!signal.aborted || waiting.size === 0) restartWatch();
  }
}
