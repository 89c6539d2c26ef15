// Who is on call, as RotaService says it, and the words for that.
import { rpc, type Int64 } from "../../api/client";
import { serverNow } from "../../clock";

export interface Shift {
  start_ms?: Int64;
  end_ms?: Int64;
  /** Empty in a gap. */
  contact: string;
  layer: string;
  override: string;
  passed_over: string;
  unwanted_gap: boolean;
}

export interface RotaShifts {
  rota: string;
  zone: string;
  disabled: boolean;
  now: Shift;
  next?: Shift;
  shifts: Shift[];
  overrides: { name: string; contact: string; replaces: string; start_ms: Int64; end_ms: Int64 }[];
}

export const WEEKS_SHOWN = 4;
const SHOWN_MS = WEEKS_SHOWN * 7 * 864e5;

async function askForShifts(request: object, signal: AbortSignal): Promise<RotaShifts[]> {
  return (await rpc<{ rotas: RotaShifts[] }>("RotaService/ListShifts", request, signal)).rotas;
}

/** Of one rota, or of all. The shifts are cut to the weeks from now on. */
export const listShifts = (rota: string, signal: AbortSignal): Promise<RotaShifts[]> =>
  askForShifts({ rota, end_ms: Math.floor(serverNow()) + SHOWN_MS }, signal);

/** The shifts that reach into some weeks, uncut. Page 0 starts now. A far start or end is absent. */
export async function listWholeShifts(rota: string, page: number, signal: AbortSignal) {
  const start = Math.floor(serverNow()) + page * SHOWN_MS;
  const request = { rota, start_ms: start - SHOWN_MS, end_ms: start + 2 * SHOWN_MS };
  const shifts = (await askForShifts(request, signal))[0]?.shifts ?? [];
  return shifts
    .filter((shift) => Number(shift.end_ms) > start && Number(shift.start_ms) < start + SHOWN_MS)
    .map((shift): Shift => ({
      ...shift,
      start_ms: shift === shifts[0] ? undefined : shift.start_ms,
      end_ms: shift === shifts.at(-1) ? undefined : shift.end_ms,
    }));
}

const SHIFT_TIME = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

/** In the viewer's zone. */
export const shiftTime = (ms: Int64 | undefined): string =>
  ms === undefined ? "" : SHIFT_TIME.format(Number(ms));

export const shiftSpan = ({ start_ms, end_ms }: Pick<Shift, "start_ms" | "end_ms">): string =>
  `${shiftTime(start_ms) || "Weeks before"} to ${shiftTime(end_ms) || "weeks after"}`;

/** What puts its contact on call, or leaves it empty. */
export function shiftCause({ layer, override, passed_over }: Shift): string {
  const passed = passed_over && `${passed_over} is disabled or has no channel`;
  return [override ? "an override" : layer, passed].filter(Boolean).join("; ");
}
