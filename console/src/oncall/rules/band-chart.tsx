// A series of an anomaly rule, with the band in which the rule expected it.
import { rpc, type Double, type Int64, type Labels } from "../../api/client";
import { toNumber } from "../../api/number";
import type { Span } from "../../api/prometheus";
import { Chart, type Interval } from "../../chart";
import { describePlace } from "../../chart/band";
import { distinctNames } from "../../format/labels";
import { formatCount, formatValue, guessUnit, type Unit } from "../../format/values";
import { useLoad } from "../../load";
import { useRange } from "../../range";
import { useParam } from "../../router";
import { Card, Loaded, Note, Select } from "../../ui";
import type { RuleStatus } from "../api";

interface BandsReply {
  start_ms: Int64;
  step_ms: Int64;
  series: { labels: Labels; values: Double[]; lower: Double[]; upper: Double[] }[];
  series_left_out: number;
}

const withGaps = (list: Double[]) =>
  list.map(toNumber).map((value) => (Number.isFinite(value) ? value : null));

async function loadBands(request: object, span: Span, signal: AbortSignal) {
  const [start, end] = [span.startMs, span.endMs].map((ms) => new Date(ms).toISOString());
  const reply = await rpc<BandsReply>(
    "InsightService/GetBands",
    { ...request, start, end },
    signal,
  );
  const names = distinctNames(reply.series.map(({ labels }) => labels));
  const series = reply.series.map(({ labels, values, lower, upper }, i) => ({
    labels,
    name: names[i] ?? "",
    values: withGaps(values),
    band: { lower: withGaps(lower), upper: withGaps(upper) },
  }));
  const [startMs, stepMs] = [Number(reply.start_ms), Number(reply.step_ms)];
  const times = series[0]?.values.map((_, i) => startMs + i * stepMs) ?? [];
  return { span, times, series, leftOut: reply.series_left_out };
}

type Bands = Awaited<ReturnType<typeof loadBands>>;
type BandedSeries = Bands["series"][number];

/** The last step at which it was outside its band, or -1. */
const lastOutside = ({ values, band }: BandedSeries) =>
  values
    .map(
      (value, i) =>
        value !== null && (value < (band.lower[i] ?? value) || value > (band.upper[i] ?? value)),
    )
    .lastIndexOf(true);

function Latest({ series, unit }: { series: BandedSeries; unit: Unit }) {
  const index = series.values.map((value) => value !== null).lastIndexOf(true);
  const value = series.values[index];
  if (typeof value !== "number") return null;
  const place = describePlace(series.band, index, value, unit);
  return (
    <p class="muted small">
      {place
        ? `The last value shown is ${formatValue(value, unit, 4)}, ${place}.`
        : "It is still learning: a series gets its band once it has about five hours of data."}
    </p>
  );
}

export interface BandChartProps {
  rule: RuleStatus;
  /** The request's choice of rule and series, as JSON. */
  request: string;
  /** Default: the page's range. */
  span?: Span;
  /** With `labels`, an interval is drawn only for the series that it is about. */
  intervals?: readonly (Interval & { labels?: Labels })[];
}

export function BandChart({ rule, request, span, intervals = [] }: BandChartProps) {
  const range = useRange();
  const [chosen, setChosen] = useParam("series");
  const load = useLoad(
    (signal) => loadBands(JSON.parse(request) as object, span ?? range.span, signal),
    [request, span ? `${span.startMs}-${span.endMs}` : range.key],
    { everyMs: 30_000 },
  );
  const unit = guessUnit(rule.measures[0] ?? "");
  const view = (bands: Bands) => {
    const shown =
      bands.series.find(({ name }) => name === chosen) ??
      [...bands.series].sort((a, b) => lastOutside(b) - lastOutside(a))[0];
    const isOfShown = (labels: Labels | undefined) =>
      Object.entries(shown?.labels ?? {}).every(
        ([name, value]) => (labels?.[name] ?? value) === value,
      );
    return (
      <div class="rows">
        {shown && bands.series.length > 1 && (
          <Select
            aria-label="Series"
            options={bands.series.map(({ name }) => ({ value: name, label: name }))}
            value={shown.name}
            onValue={setChosen}
          />
        )}
        <Chart
          title="The value and its expected band"
          data={{ times: bands.times, series: shown ? [shown] : [] }}
          names={shown && [shown.name]}
          band={shown?.band}
          span={bands.span}
          unit={unit}
          intervals={intervals.filter(({ labels }) => isOfShown(labels))}
          onZoom={range.zoom}
          onAlone={() => undefined}
        />
        {shown && <Latest series={shown} unit={unit} />}
        {bands.leftOut > 0 && (
          <Note>
            {formatCount(bands.leftOut)} more series are not listed. An alert's page shows its own.
          </Note>
        )}
      </div>
    );
  };
  return (
    <Card title="The value and its expected band">
      <Loaded from={load}>{view}</Loaded>
    </Card>
  );
}
