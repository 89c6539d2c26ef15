// What the pages that show rotas share.
import { plural } from "../../format/values";
import { Note } from "../../ui";
import { WEEKS_SHOWN, shiftSpan, shiftTime, type RotaShifts, type Shift } from "./shifts";

export function OnCallName({ shift }: { shift: Shift }) {
  if (shift.contact) return <strong>{shift.contact}</strong>;
  return <strong class={shift.unwanted_gap ? "problem" : "muted"}>No one</strong>;
}

export function NowAndNext({ of: { now, next } }: { of: RotaShifts }) {
  return (
    <div class="now-and-next">
      <div role="group" aria-label="On call now">
        <span class="muted small">Now</span>
        <OnCallName shift={now} />
        <span class="muted small">
          {now.end_ms && `until ${shiftTime(now.end_ms)}`}
          {now.override && " (override)"}
        </span>
      </div>
      {next && (
        <div role="group" aria-label="On call next">
          <span class="muted small">Next</span>
          <OnCallName shift={next} />
          <span class="muted small">from {shiftTime(next.start_ms)}</span>
        </div>
      )}
    </div>
  );
}

/** `shifts` are those of the coming weeks. */
export function GapWarnings({ shifts }: { shifts: readonly Shift[] }) {
  const [first, ...later] = shifts.filter((shift) => shift.unwanted_gap);
  const passedOver = [...new Set(shifts.map((shift) => shift.passed_over).filter(Boolean))];
  const isNow = first === shifts[0];
  const end = first === shifts.at(-1) ? " on" : ` until ${shiftTime(first?.end_ms)}`;
  return (
    <>
      {first && (
        <Note tone={isNow ? "critical" : "warning"}>
          No one is on call from {isNow ? "now" : shiftTime(first.start_ms)}
          {end}.
          {later.length > 0 &&
            ` The next ${WEEKS_SHOWN} weeks have ${plural(later.length, "more gap")}.`}{" "}
          In a gap, all of the rota's contacts are told. An override or another layer can cover it.
        </Note>
      )}
      {passedOver.length > 0 && (
        <Note tone="warning">
          Disabled or without a channel, and so passed over: {passedOver.join(", ")}.
        </Note>
      )}
    </>
  );
}

const COLOURS = 6;

/** The shifts as one bar, each as wide as it is long. */
export function ShiftBar({ shifts }: { shifts: readonly Shift[] }) {
  const names = [...new Set(shifts.map((shift) => shift.contact).filter(Boolean))].sort();
  const look = ({ contact, unwanted_gap }: Shift) =>
    contact ? `person-${names.indexOf(contact) % COLOURS}` : unwanted_gap ? "gap" : "off";
  return (
    <div>
      <div class="shift-bar" aria-hidden="true">
        {shifts.map((shift, index) => (
          <span
            key={index}
            class={look(shift)}
            style={{ flexGrow: (Number(shift.end_ms) - Number(shift.start_ms)) / 1000 }}
            title={`${shift.contact || "No one"}: ${shiftSpan(shift)}`}
          >
            <span>{shift.contact}</span>
          </span>
        ))}
      </div>
      <div class="shift-bar-ends muted small">
        <span>{shiftTime(shifts[0]?.start_ms)}</span>
        <span>{shiftTime(shifts.at(-1)?.end_ms)}</span>
      </div>
    </div>
  );
}
