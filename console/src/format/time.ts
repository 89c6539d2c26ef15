// Times in the viewer's zone, and durations.
import { serverNow } from "../clock";

const format = (options: Intl.DateTimeFormatOptions) =>
  new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });

const MINUTES = { hour: "2-digit", minute: "2-digit" } as const;
const SECONDS = { ...MINUTES, second: "2-digit" } as const;
const DAY = { month: "short", day: "numeric" } as const;

export const TIME_FORMATS = {
  minutes: format(MINUTES),
  seconds: format(SECONDS),
  day: format(DAY),
  thisYear: format({ ...DAY, ...SECONDS }),
  anyYear: format({ year: "numeric", ...DAY, ...SECONDS }),
  withZone: format({ year: "numeric", ...DAY, ...SECONDS, timeZoneName: "short" }),
};

/** Leaves out the date if it is today's, and the year if it is this one. */
export function formatTime(ms: number, nowMs = serverNow()): string {
  const [then, now] = [new Date(ms), new Date(nowMs)];
  if (Number.isNaN(then.getTime())) return "–";
  if (then.toDateString() === now.toDateString()) return TIME_FORMATS.seconds.format(then);
  return TIME_FORMATS[then.getFullYear() === now.getFullYear() ? "thisYear" : "anyYear"].format(
    then,
  );
}

const UNIT_MS = { y: 31_536e6, w: 6048e5, d: 864e5, h: 36e5, m: 6e4, s: 1000, ms: 1 };

/** The two largest units, as in "1h 30m". */
export function formatDuration(ms: number): string {
  if (ms < 1000) return ms < 1 ? "0s" : `${Math.round(ms)}ms`;
  const units = ["d", "h", "m", "s"] as const;
  const first = units.findIndex((unit) => ms >= UNIT_MS[unit]);
  const parts = units.slice(first, first + 2).map((unit) => {
    const count = Math.floor(ms / UNIT_MS[unit]);
    ms -= count * UNIT_MS[unit];
    return count > 0 ? `${count}${unit}` : "";
  });
  return parts.join(" ").trim();
}

/** "5m ago" or "in 2h 10m". */
export function formatAgo(ms: number, nowMs = serverNow()): string {
  const distance = Math.abs(nowMs - ms);
  if (distance < 2000) return "just now";
  const text = formatDuration(distance < UNIT_MS.m ? distance : distance - (distance % UNIT_MS.m));
  return ms < nowMs ? `${text} ago` : `in ${text}`;
}

/** Milliseconds of a text like "1h30m". */
export function parseDuration(text: string): number | undefined {
  let total = 0;
  const rest = text.replace(
    /(\d+(?:\.\d+)?)\s*(ms|[ywdhms])/g,
    (_, count: string, unit: string) => {
      total += Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS];
      return "";
    },
  );
  return text.trim() !== "" && rest.trim() === "" ? Math.round(total) : undefined;
}

/** The value for an input of the type datetime-local; `new Date(value)` reads it back. */
export function toLocalInput(ms: number, { seconds = false } = {}): string {
  const shifted = ms - new Date(ms).getTimezoneOffset() * UNIT_MS.m;
  return new Date(shifted).toISOString().slice(0, seconds ? 19 : 16);
}
