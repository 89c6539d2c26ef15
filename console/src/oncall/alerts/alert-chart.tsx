import type { Labels } from "../../api/client";
import { query } from "../../api/prometheus";
import { QueryChart } from "../../chart";
import { serverNow } from "../../clock";
import { guessUnit } from "../../format/values";
import { useLoadOnce } from "../../load";
import { useRange } from "../../range";
import { setParams, useLocation } from "../../router";
import { levelTone, Loaded, Segmented } from "../../ui";
import type { RuleStatus } from "../api";
import { formatMatcher } from "../matchers";
import { BandChart } from "../rules/band-chart";
import { measureTitle, thresholdsOf } from "../rules/rule-chart";
import { narrowed, seriesLabels } from "./alert-series";
import type { Episode } from "./episode";

const LEAST_LEAD_MS = 20 * 60_000;
const VIEWS = [
  { value: "", label: "This alert" },
  { value: "6h", label: "6 hours" },
  { value: "1d", label: "Day" },
  { value: "7d", label: "Week" },
];

/** The measure's series around the alert's start, whenever in the check's offset they were read. */
async function sampleLabels(measure: string, startMs: number, signal: AbortSignal) {
  const { samples } = await query(
    `topk(20, last_over_time((${measure})[5m:1m]) or (${measure}))`,
    startMs,
    signal,
  );
  return samples.map((sample) => sample.labels);
}

function bandsRequest(rule: RuleStatus, labels: Labels, samples: readonly Labels[]): string {
  const matchers = seriesLabels(labels, samples).map(([name, value]) =>
    formatMatcher({ name, op: "=", value }),
  );
  return JSON.stringify({ rule: rule.id, matchers });
}

export function AlertChart({ episode, rule }: { episode: Episode; rule: RuleStatus }) {
  const { labels, startMs, end } = episode;
  const samples = useLoadOnce(
    (signal) => Promise.all(rule.measures.map((measure) => sampleLabels(measure, startMs, signal))),
    [rule.id, startMs],
  );
  const range = useRange();
  const { params } = useLocation();
  const view = params.get("range") ?? (params.has("from") ? "zoomed" : "");

  // In whole minutes, so that a refresh is not a new chart.
  const nowMs = Math.ceil(serverNow() / 60_000) * 60_000;
  const endMs = end?.ms ?? nowMs;
  const lead = Math.max(LEAST_LEAD_MS, (endMs - startMs) / 2);
  const own = {
    startMs: Math.round(startMs - lead),
    endMs: Math.round(Math.min(endMs + lead / 2, nowMs)),
  };
  const tone = levelTone(labels.severity);
  return (
    <Loaded from={samples}>
      {(list) => (
        <div class="rows">
          {rule.type === "anomaly" ? (
            <BandChart
              rule={rule}
              request={bandsRequest(rule, labels, list[0] ?? [])}
              span={view === "" ? own : undefined}
              intervals={[{ startMs, endMs, tone }]}
            />
          ) : (
            list.map((seen, index) => (
              <QueryChart
                key={index}
                title={measureTitle(rule, index)}
                expr={narrowed(rule.measures[index] ?? "", labels, seen)}
                unit={guessUnit(rule.measures[index] ?? "")}
                span={view === "" ? own : undefined}
                onZoom={range.zoom}
                thresholds={thresholdsOf(rule, index, labels.severity)}
                intervals={[{ startMs, endMs, tone }]}
              />
            ))
          )}
          <div>
            <Segmented
              label="Time range"
              options={VIEWS}
              value={view}
              onValue={(value) => setParams({ range: value, from: undefined, to: undefined })}
            />
          </div>
        </div>
      )}
    </Loaded>
  );
}
