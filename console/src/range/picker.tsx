import { useState } from "preact/hooks";
import type { Span } from "../api/prometheus";
import { serverNow } from "../clock";
import { formatDuration, formatTime, parseDuration, toLocalInput } from "../format/time";
import { viewerZone } from "../format/zones";
import { Button, Dialog, Field, TextInput } from "../ui";
import { showLast, useRange, type Range } from "./range";
import "./range.css";

const PRESETS = ["5m", "15m", "30m", "1h", "3h", "6h", "12h", "1d", "2d", "7d", "14d", "30d"];

const describeLast = (last: string) => `Last ${formatDuration(parseDuration(last) ?? 0)}`;

/** Moves a span back, if need be, so that it does not end in the future. */
function notAfterNow({ startMs, endMs }: Span): Span {
  const excess = Math.max(0, endMs - serverNow());
  return { startMs: startMs - excess, endMs: endMs - excess };
}

export function RangePicker({ fallback }: { fallback?: string }) {
  const range = useRange(fallback);
  const [open, setOpen] = useState(false);
  const { startMs, endMs } = range.span;
  const half = (endMs - startMs) / 2;
  const move = (start: number, end: number) => () =>
    range.zoom(notAfterNow({ startMs: startMs + start * half, endMs: endMs + end * half }));
  const widen = () => {
    const doubled = formatDuration(4 * half).replace(" ", "");
    if (range.last) showLast(doubled);
    else move(-1, 1)();
  };
  return (
    <div class="range-picker" role="group" aria-label="Time range">
      <Button icon="left" title="Earlier" onClick={move(-1, -1)} />
      <Button icon="clock" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        <span>
          {range.last ? describeLast(range.last) : `${formatTime(startMs)} – ${formatTime(endMs)}`}
        </span>
      </Button>
      <Button icon="right" title="Later" disabled={!!range.last} onClick={move(1, 1)} />
      <Button icon="zoom-out" title="Zoom out" onClick={widen} />
      {open && <RangeDialog range={range} onClose={() => setOpen(false)} />}
    </div>
  );
}

function RangeDialog({ range, onClose }: { range: Range; onClose: () => void }) {
  const [from, setFrom] = useState(toLocalInput(range.span.startMs, { seconds: true }));
  const [to, setTo] = useState(toLocalInput(range.span.endMs, { seconds: true }));
  const span = { startMs: new Date(from).getTime(), endMs: new Date(to).getTime() };
  const error = span.startMs >= span.endMs ? "It must be after the start." : undefined;
  const apply = (event: Event) => {
    event.preventDefault();
    range.zoom(span);
    onClose();
  };
  return (
    <Dialog title="Time range" onClose={onClose}>
      <form class="stack" onSubmit={apply}>
        <div class="range-presets">
          {PRESETS.map((preset) => (
            <Button
              key={preset}
              kind={preset === range.last ? "primary" : undefined}
              autofocus={preset === range.last}
              onClick={() => {
                showLast(preset);
                onClose();
              }}
            >
              {describeLast(preset)}
            </Button>
          ))}
        </div>
        <div class="form-grid">
          <Field label="From">
            <TextInput type="datetime-local" step={1} required value={from} onValue={setFrom} />
          </Field>
          <Field label="To" error={error}>
            <TextInput type="datetime-local" step={1} required value={to} onValue={setTo} />
          </Field>
        </div>
        <div class="row">
          <span class="muted small spacer">Times are in {viewerZone}.</span>
          <Button type="submit" disabled={!!error}>
            Apply
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
