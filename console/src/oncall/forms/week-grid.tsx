// The hours of a week, to be painted with a pointer or with the keyboard.
import { useRef, useState } from "preact/hooks";
import { clockText, DAYS, type Week } from "../weekly";
import { sentenceCase } from "../words";

const HOURS = [...Array(24).keys()];
const CELLS = DAYS.length * HOURS.length;
const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -24, ArrowDown: 24 };

/** The cells that are being drawn. Cells count hours from Monday 00:00. */
interface Stroke {
  from: number;
  to: number;
  on: boolean;
  /** The same hours on each of its days, rather than all the time between its ends. */
  daily?: boolean;
}

function painted(week: Week, { from, to, on, daily }: Stroke): Week {
  const between = (of: (cell: number) => number, cell: number) =>
    (of(cell) - of(from)) * (of(cell) - of(to)) <= 0;
  const covers = (cell: number) =>
    daily
      ? between((c) => c % 24, cell) && between((c) => Math.floor(c / 24), cell)
      : between((c) => c, cell);
  const next = week.slice();
  for (let cell = 0; cell < CELLS; cell++) {
    if (covers(cell)) next.fill(Number(on), cell * 60, (cell + 1) * 60);
  }
  return next;
}

function stateOf(week: Week, cell: number): boolean | "mixed" {
  const minutes = week.subarray(cell * 60, (cell + 1) * 60);
  return minutes.includes(1) && (minutes.includes(0) ? "mixed" : true);
}

function cellAt({ clientX, clientY }: PointerEvent): number | undefined {
  const cell = document.elementFromPoint(clientX, clientY)?.getAttribute("data-cell");
  return cell ? Number(cell) : undefined;
}

interface Props {
  week: Week;
  /** As for a Stroke. */
  daily: boolean;
  onWeek: (week: Week) => void;
}

export function WeekGrid({ week, daily, onWeek }: Props) {
  const grid = useRef<HTMLDivElement>(null);
  // Pointer events can come faster than renderings.
  const stroke = useRef<Stroke>();
  const [preview, setPreview] = useState<Week>();
  const [focus, setFocus] = useState(0);

  const draw = (next: Stroke | undefined) => {
    stroke.current = next;
    setPreview(next && painted(week, next));
  };
  const press = (event: PointerEvent) => {
    const cell = cellAt(event);
    if (cell === undefined || event.button !== 0) return;
    grid.current?.setPointerCapture(event.pointerId);
    setFocus(cell);
    draw({ from: cell, to: cell, on: stateOf(week, cell) !== true, daily });
  };
  const move = (event: PointerEvent) => {
    const to = stroke.current && cellAt(event);
    if (stroke.current && to !== undefined) draw({ ...stroke.current, to });
  };
  const release = () => {
    if (stroke.current) onWeek(painted(week, stroke.current));
    draw(undefined);
  };
  const key = (event: KeyboardEvent) => {
    const step = event.key === " " ? 0 : STEPS[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const to = focus + step;
    if (to < 0 || to >= CELLS) return;
    const on = stateOf(week, focus) === true;
    if (step === 0 || event.shiftKey)
      onWeek(painted(week, { from: to, to, on: step === 0 ? !on : on }));
    setFocus(to);
    grid.current?.querySelector<HTMLElement>(`[data-cell="${to}"]`)?.focus();
  };

  return (
    <div
      ref={grid}
      class="week"
      role="group"
      aria-label="Hours of the week. Arrow keys move, Space switches, and Shift extends."
      onPointerDown={press}
      onPointerMove={move}
      onPointerUp={release}
      onPointerCancel={() => draw(undefined)}
      onKeyDown={key}
    >
      <span class="week-corner" />
      {HOURS.filter((hour) => hour % 3 === 0).map((hour) => (
        <span key={hour} class="week-hour" aria-hidden>
          {hour}
        </span>
      ))}
      {DAYS.map((day, row) => [
        <span key={day} class="week-day" aria-hidden>
          {sentenceCase(day)}
        </span>,
        ...HOURS.map((hour) => {
          const cell = row * 24 + hour;
          const name = `${sentenceCase(day)} ${clockText(hour * 60)}`;
          return (
            <span
              key={cell}
              role="checkbox"
              data-cell={cell}
              data-hour={hour}
              tabIndex={cell === focus ? 0 : -1}
              title={name}
              aria-label={name}
              aria-checked={stateOf(preview ?? week, cell)}
              onFocus={() => setFocus(cell)}
            />
          );
        }),
      ])}
    </div>
  );
}
