import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Exemplars } from "../api/exemplars";
import type { RangeResult, Span } from "../api/prometheus";
import { distinctNames } from "../format/labels";
import { plural, type Unit } from "../format/values";
import { token, useTheme } from "../theme";
import { valueAxis, valueRange } from "./axes";
import { bandExtent, describePlace, drawBand, type Band } from "./band";
import "./chart.css";
import { ExemplarMarks } from "./exemplars";
import type { Interval, Threshold } from "./marks";
import { createPlot, plotData, useFrame, type Line, type Pointer, type Scene } from "./plot";
import { Legend, Tooltip } from "./readout";
import { usePlot } from "./use-plot";

export interface ChartProps {
  data: RangeResult;
  /** For those who cannot see it. */
  title?: string;
  /** One for each series. Default: the labels in which they differ. */
  names?: readonly string[];
  unit?: Unit;
  /** Default: that of the data. */
  span?: Span;
  thresholds?: readonly Threshold[];
  intervals?: readonly Interval[];
  /** For a chart of one series. */
  band?: Band;
  exemplars?: Exemplars;
  /** Whether the lines measure what the exemplars do, so that the axis makes room for those. */
  fitsExemplars?: boolean;
  /** Gets the span over which the viewer has dragged. */
  onZoom?: (span: Span) => void;
  height?: number;
  /** The name of the line that is shown alone. */
  alone?: string;
  onAlone: (name: string | undefined) => void;
}

export const CHART_HEIGHT = 180;

export function Chart(props: ChartProps) {
  const { data, names, unit = "none", thresholds = [], intervals = [], exemplars, onZoom } = props;
  const span = props.span ?? { startMs: data.times[0] ?? 0, endMs: data.times.at(-1) ?? 1 };
  const theme = useTheme();
  const [pointer, onPoint] = useState<Pointer>();

  const lines = useMemo((): Line[] => {
    void theme; // it decides the tokens
    const palette = token("--series").split(/\s+/);
    const titles = names ?? distinctNames(data.series.map(({ labels }) => labels));
    return data.series.map(({ values }, i) => ({
      name: titles[i] ?? "",
      colour: palette[i % palette.length] ?? "",
      values,
    }));
  }, [data, names, theme]);
  const alone = lines.some((line) => line.name === props.alone) ? props.alone : undefined;
  const shown = useMemo(
    () => lines.filter((line) => alone === undefined || line.name === alone),
    [lines, alone],
  );

  const [frame, onFrame] = useFrame();
  const fitted = props.fitsExemplars ? (exemplars?.shown ?? []) : [];
  const { band } = props;
  const extent = useMemo(() => bandExtent(band), [band]);
  const kept = [...thresholds, ...fitted].map(({ value }) => value).concat(extent);
  const now = { span, thresholds, intervals, onZoom, onPoint, onFrame, kept, band };
  const scene = useRef<Scene & { kept: number[]; band?: Band }>(now);
  scene.current = now;

  const colours = shown.map((line) => line.colour);
  const { host, plot } = usePlot(
    (element) =>
      createPlot(element, colours, () => scene.current, {
        axis: valueAxis(unit),
        range: (least, most) => valueRange([least, most, ...scene.current.kept], unit),
        draw: (canvas) => drawBand(canvas, scene.current.band),
      }),
    [unit, ...colours].join(),
  );

  const marks = JSON.stringify([span, thresholds, intervals, kept]);
  useLayoutEffect(() => {
    if (plot?.root.isConnected) plot.setData(plotData(data.times, shown));
  }, [plot, data, shown, marks]);

  return (
    <div class="chart">
      <div
        ref={host}
        class={onZoom ? "chart-canvas zoomable" : "chart-canvas"}
        style={{ height: `${props.height ?? CHART_HEIGHT}px` }}
        role="img"
        aria-label={`${props.title ?? "Chart"}: ${plural(lines.length, "series", "series")}`}
      />
      {lines.length === 0 && <div class="chart-message muted">No data in this time range</div>}
      {pointer && pointer.index < data.times.length && (
        <Tooltip
          note={describePlace(band, pointer.index, shown[0]?.values[pointer.index], unit)}
          lines={shown}
          data={data}
          pointer={pointer}
          unit={unit}
          width={plot?.width ?? 0}
        />
      )}
      {lines.length > 1 && <Legend lines={lines} alone={alone} onAlone={props.onAlone} />}
      {exemplars && frame && (
        <ExemplarMarks
          {...{ exemplars, span, frame }}
          unit={props.fitsExemplars ? unit : "none"}
          heightOf={(value) => (value - frame.least) / (frame.most - frame.least)}
        />
      )}
    </div>
  );
}
