// The server's clock. Samples and alerts carry its times, and the browser's may be minutes off.

const HEADER_RESOLUTION_MS = 1000;

let aheadMs = 0;

/** Use it in place of `Date.now()`. */
export const serverNow = (): number => Date.now() + aheadMs;

/** Corrects the clock if an answer's Date header shows that it is wrong. The times are local. */
export function setClock(date: string | null, sentMs: number, answeredMs: number): void {
  const earliest = Date.parse(date ?? "");
  const latest = earliest + HEADER_RESOLUTION_MS;
  // Rather ahead than behind, so that the newest samples show.
  if (answeredMs + aheadMs < earliest || sentMs + aheadMs > latest) aheadMs = latest - answeredMs;
}
