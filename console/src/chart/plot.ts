// The canvas of a chart: all that knows uPlot's options.
import { useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import type { Span } from "../api/prometheus";
import { timeAxis } from "./axes";
import { drawIntervals, drawThresholds, type Interval, type Threshold } from "./marks";

export interface Line {
  name: string;
  colour: string;
  values: (number | null)[];
}

/** Where the viewer points: at a step and a value, and in pixels within the chart. */
export interface Pointer {
  index: number;
  timeMs: number;
  value: number;
  x: number;
  y: number;
}

/** Where the data is drawn, in pixels within the chart, and the values at its bottom and top. */
export interface Frame {
  left: number;
  top: number;
  width: number;
  height: number;
  least: number;
  most: number;
}

/** The latest frame, and the `onFrame` that keeps it. */
export function useFrame() {
  const [frame, setFrame] = useState<Frame>();
  const onFrame = (next: Frame) =>
    setFrame((old) => (JSON.stringify(old) === JSON.stringify(next) ? old : next));
  return [frame, onFrame] as const;
}

/** The vertical scale, and whatever is drawn on it in place of lines. */
interface Vertical {
  axis: uPlot.Axis;
  range: (least: number, most: number) => [number, number];
  draw?: (plot: uPlot) => void;
}

/** What may change without a new plot. */
export interface Scene {
  span: Span;
  thresholds: readonly Threshold[];
  intervals: readonly Interval[];
  onZoom?: (span: Span) => void;
  onPoint: (pointer: Pointer | undefined) => void;
  onFrame: (frame: Frame) => void;
}

const LEAST_DRAG_PX = 6;
/** Wider lines take many times as long to draw, which a crowd of them cannot afford. */
const CROWD = 40;

/** The extremes of two steps. */
const SHORT_RUN = 4;

/** Samples in runs so short that a line would hardly show them. */
function loneSamples(plot: uPlot, series: number): number[] | null {
  const values = plot.data[series] ?? [];
  const has = (i: number) => typeof values[i] === "number";
  const lone: number[] = [];
  for (let i = 0; i < values.length; i++) {
    const first = i;
    while (has(i)) i++;
    if (i - first > SHORT_RUN) continue;
    for (let place = first; place < i; place++) lone.push(place);
  }
  return lone.length > 0 ? lone : null;
}

function pointerOf(plot: uPlot): Pointer | undefined {
  const { idx, left = -1, top = -1 } = plot.cursor;
  if (typeof idx !== "number" || left < 0) return undefined;
  return {
    index: idx,
    timeMs: plot.posToVal(left, "x"),
    value: plot.posToVal(top, "y"),
    x: plot.over.offsetLeft + left,
    y: plot.over.offsetTop + top,
  };
}

function frameOf({ bbox, scales }: uPlot): Frame {
  const px = uPlot.pxRatio;
  return {
    left: bbox.left / px,
    top: bbox.top / px,
    width: bbox.width / px,
    height: bbox.height / px,
    least: scales.y?.min ?? 0,
    most: scales.y?.max ?? 1,
  };
}

export function createPlot(
  host: HTMLElement,
  colours: readonly string[],
  scene: () => Scene,
  vertical: Vertical,
): uPlot {
  const zoomToSelection = (plot: uPlot) => {
    const { left, width } = plot.select;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    if (width < LEAST_DRAG_PX) return;
    scene().onZoom?.({
      startMs: plot.posToVal(left, "x"),
      endMs: plot.posToVal(left + width, "x"),
    });
  };
  const options: uPlot.Options = {
    width: host.clientWidth,
    height: host.clientHeight,
    ms: 1,
    padding: [8, 12, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { x: scene().onZoom !== undefined, setScale: false },
      bind: { dblclick: () => null },
    },
    scales: {
      x: { range: () => [scene().span.startMs, scene().span.endMs] },
      y: { range: (_plot, least, most) => vertical.range(least, most) },
    },
    axes: [timeAxis(), vertical.axis],
    series: [
      {},
      ...colours.map((colour) => ({
        stroke: colour,
        fill: colours.length === 1 ? `${colour}14` : undefined,
        width: colours.length > CROWD ? 1 / devicePixelRatio : 1.5,
        points: { show: false, filter: loneSamples, size: 5, fill: colour },
      })),
    ],
    hooks: {
      drawClear: [(plot) => drawIntervals(plot, scene().intervals)],
      draw: [
        (plot) => vertical.draw?.(plot),
        (plot) => drawThresholds(plot, scene().thresholds),
        (plot) => scene().onFrame(frameOf(plot)),
      ],
      setCursor: [(plot) => scene().onPoint(pointerOf(plot))],
      setSelect: [zoomToSelection],
    },
  };
  return new uPlot(options, [[], ...colours.map(() => [])], host);
}

/** NaN and the infinities become gaps. */
export function plotData(times: number[], lines: readonly Line[]): uPlot.AlignedData {
  const isDrawable = (value: number | null) => value === null || Number.isFinite(value);
  const withGaps = ({ values }: Line) =>
    values.every(isDrawable) ? values : values.map((value) => (isDrawable(value) ? value : null));
  return [times, ...lines.map(withGaps)];
}
