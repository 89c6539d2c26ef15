// A rate is a mean over a window, so that of a new model climbs although its load is steady.
import { query, type Span } from "../../api/prometheus";
import { distinguish } from "../../format/labels";
import { formatDuration, formatTime } from "../../format/time";
import { useLoad } from "../../load";
import { untilNow, useRange } from "../../range";
import { Note } from "../../ui";
import { IDENTITY, NAME_OF } from "../shared/identity";
import { select } from "../shared/readings";

/** The pack's default. */
const RATE_WINDOW_MS = 300_000;
/** A longer chart is too coarse to show the climb. */
const LONGEST_SPAN_MS = 12 * 3_600_000;
const MODELS_NAMED = 5;

/** The models whose rates climb within the span, each as "chat at 09:30". */
async function listStarts(matchers: readonly string[], span: Span, signal: AbortSignal) {
  const lengthMs = span.endMs - span.startMs;
  const sinceMs = (lengthMs > LONGEST_SPAN_MS ? span.endMs : span.startMs) - RATE_WINDOW_MS;
  const firsts = ["model:requests_per_second", "model:output_tokens_per_second"].map(
    (metric) =>
      `ts_of_first_over_time(${select(metric, matchers)}[${span.endMs - sinceMs + RATE_WINDOW_MS}ms])`,
  );
  const expr = `min by (${IDENTITY.model.join(", ")}) (${firsts.join(" or ")}) > ${sinceMs / 1000}`;
  const { samples } = await query(expr, span.endMs, signal);
  samples.sort((a, b) => b.value - a.value);
  const sets = samples.map(({ labels }) => labels);
  const names = distinguish(sets.map(NAME_OF.model), sets);
  return samples.map(({ value }, i) => `${names[i]} at ${formatTime(value * 1000)}`);
}

export function WarmingUp({ matchers }: { matchers: readonly string[] }) {
  const { span, key } = useRange();
  const { data = [] } = useLoad(
    (signal) => listStarts(matchers, untilNow(span), signal),
    [key, ...matchers],
  );
  if (data.length === 0) return null;
  const more = data.length > MODELS_NAMED ? `, and ${data.length - MODELS_NAMED} more` : "";
  return (
    <Note>
      First seen: {data.slice(0, MODELS_NAMED).join(", ")}
      {more}. Rates are means over the pack's rate_window ({formatDuration(RATE_WINDOW_MS)} by
      default), so for that long a new model's read too low, and climb even under a steady load.
    </Note>
  );
}
