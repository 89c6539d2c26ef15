// The legend and the tooltip. Both list only a few lines, however many the chart has.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { RangeResult } from "../api/prometheus";
import { formatTime } from "../format/time";
import { formatCount, formatValue, type Unit } from "../format/values";
import type { Line, Pointer } from "./plot";

const Swatch = ({ line }: { line: Line }) => (
  <i class="swatch" style={{ background: line.colour }} />
);

const TOOLTIP_LINES = 8;

interface TooltipProps {
  lines: readonly Line[];
  data: Pick<RangeResult, "times" | "paired">;
  pointer: Pointer;
  unit: Unit;
  /** The chart's. */
  width: number;
  /** A last line. */
  note?: string;
}

/** Beside the pointer, on the side that has more room. */
export function TooltipBox({
  pointer,
  width,
  children,
}: Pick<TooltipProps, "pointer" | "width"> & { children: ComponentChildren }) {
  const room = Math.max(pointer.x, width - pointer.x) - 14;
  const side =
    pointer.x > width / 2 ? { right: `${width - room}px` } : { left: `${width - room}px` };
  return (
    <div
      class="tooltip"
      style={{
        ...side,
        top: `${Math.max(0, pointer.y - 40)}px`,
        maxWidth: `${Math.min(room, 440)}px`,
      }}
    >
      {children}
    </div>
  );
}

/** The lines nearest to the pointer, highest first. Of a long step it gives both extremes. */
export function Tooltip({ lines, data, pointer, unit, width, note }: TooltipProps) {
  const { index } = pointer;
  const first = index < (data.paired ?? 0) ? index - (index % 2) : index;
  const last = index < (data.paired ?? 0) ? first + 1 : index;
  const fromTo = (from: string, to: string) => (from === to ? to : `${from} – ${to}`);
  const present = lines.flatMap((line) => {
    const [one, other] = [line.values[first], line.values[last]];
    if (typeof one !== "number" || typeof other !== "number") return [];
    const [low, value] = [Math.min(one, other), Math.max(one, other)];
    const distance = Math.max(0, low - pointer.value, pointer.value - value);
    return { line, low, value, distance: Number.isNaN(distance) ? Infinity : distance };
  });
  const near = present.sort((a, b) => a.distance - b.distance).slice(0, TOOLTIP_LINES);
  const [nearest] = near;
  if (!nearest) return null;
  return (
    <TooltipBox pointer={pointer} width={width}>
      <div class="muted">
        {fromTo(formatTime(data.times[first] ?? 0), formatTime(data.times[last] ?? 0))}
      </div>
      {near
        .sort((a, b) => b.value - a.value)
        .map((entry) => (
          <div class={entry === nearest ? "tooltip-line nearest" : "tooltip-line"}>
            <Swatch line={entry.line} />
            <span class="line-name">{entry.line.name}</span>
            <span class="num">
              {fromTo(formatValue(entry.low, unit, 4), formatValue(entry.value, unit, 4))}
            </span>
          </div>
        ))}
      {present.length > near.length && (
        <div class="muted">and {formatCount(present.length - near.length)} more</div>
      )}
      {note && <div class="muted">{note}</div>}
    </TooltipBox>
  );
}

const LEGEND_LINES = 8;
const LEGEND_STEP = 100;

interface LegendProps {
  lines: readonly Line[];
  /** The name of the line that is shown alone. */
  alone: string | undefined;
  onAlone: (name: string | undefined) => void;
}

export function Legend({ lines, alone, onAlone }: LegendProps) {
  const [limit, setLimit] = useState(LEGEND_LINES);
  const listed = lines.filter((line, i) => i < limit || line.name === alone);
  return (
    <div class="legend">
      {listed.map((line) => (
        <button
          type="button"
          title={line.name}
          aria-pressed={alone === undefined ? undefined : alone === line.name}
          onClick={() => onAlone(alone === line.name ? undefined : line.name)}
        >
          <Swatch line={line} />
          <span class="line-name">{line.name}</span>
        </button>
      ))}
      {lines.length > listed.length && (
        <button type="button" class="more" onClick={() => setLimit(limit + LEGEND_STEP)}>
          {formatCount(lines.length - listed.length)} more
        </button>
      )}
    </div>
  );
}
