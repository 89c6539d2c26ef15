// What a threshold rule measures: the metric, which of its series, and the statistic.
import { useState } from "preact/hooks";
import { listMetrics } from "../../api/metrics";
import { useDebounced, useLoadOnce } from "../../load";
import { Field } from "../../ui";
import type { Condition, Rule } from "../api";
import type { Editing } from "../forms/edit";
import { ChoiceField, DurationField, Group, More, SuggestInput, WordsField } from "../forms/inputs";
import { MatcherEditor } from "../forms/matcher-editor";
import { joinSelector, splitSelector } from "../matchers";

const STATISTICS = {
  avg: "Average",
  max: "Maximum",
  min: "Minimum",
  last: "Latest value",
  sum: "Sum",
  count: "Number of samples",
  rate: "Rate per second",
  increase: "Increase",
  p50: "Median",
  p90: "90th percentile",
  p95: "95th percentile",
  p99: "99th percentile",
  "p99.9": "99.9th percentile",
};
const AGGREGATES = {
  "": "As suits the statistic",
  avg: "Average",
  max: "Maximum",
  min: "Minimum",
  sum: "Sum",
  count: "Count",
};
const BASELINES = {
  "": "Nothing",
  previous_period: "The period before",
  yesterday: "Yesterday",
  last_week: "Last week",
};

export function MetricField(props: {
  label: string;
  placeholder?: string;
  value: string;
  onValue: (name: string) => void;
}) {
  const { label, ...input } = props;
  const search = useDebounced(input.value.replace(/\{.*/s, "").trim(), 200);
  const metrics = useLoadOnce((signal) => listMetrics({ search }, signal, 100), [search]);
  const known = metrics.data?.find((metric) => metric.name === search);
  const unknown = search !== "" && !metrics.loading && metrics.data?.length === 0;
  return (
    <Field label={label} hint={unknown ? "No such metric has been written yet." : known?.help}>
      <SuggestInput
        class="mono"
        suggestions={metrics.data?.map((metric) => metric.name)}
        {...input}
      />
    </Field>
  );
}

export function MeasureFields({ value, onChange }: Editing<Condition & Pick<Rule, "anomaly">>) {
  const [selector, setSelector] = useState(() => splitSelector(value.metric ?? ""));
  const select = (next: typeof selector) => {
    setSelector(next);
    onChange({ metric: next.name.trim() && joinSelector(next.name, next.matchers) });
  };
  const source = /^[a-z_:][\w:]*$/i.test(selector.name) ? selector.name : undefined;
  // The server's default.
  const usual = value.anomaly && selector.name.trim().endsWith("_total") ? "rate" : "avg";
  return (
    <div class="stack">
      <MetricField
        label="Metric"
        placeholder="type to search"
        value={selector.name}
        onValue={(name) => select({ ...selector, name })}
      />
      <Group
        label="Scope"
        hint={selector.matchers.length === 0 && "All its series. Each one is an alert of its own."}
      >
        <MatcherEditor
          source={source}
          initial={selector.matchers}
          onValue={(matchers) => select({ ...selector, matchers })}
        />
      </Group>
      <div class="form-grid">
        <ChoiceField
          label="Statistic"
          choices={STATISTICS}
          value={value.statistic ?? usual}
          onValue={(statistic) => onChange({ statistic: statistic === usual ? "" : statistic })}
        />
        <DurationField
          label="Over"
          placeholder="1m"
          value={value.period}
          onValue={(period) => onChange({ period })}
        />
      </div>
      <More
        title="Combine series, or compare with the past"
        open={Boolean(value.by?.length || value.aggregate || value.compare)}
      >
        <div class="form-grid">
          <WordsField
            label="One alert for each"
            placeholder="node, pod"
            value={value.by}
            onValue={(by) => onChange({ by })}
          />
          <ChoiceField
            label="Combined by"
            choices={AGGREGATES}
            value={value.aggregate}
            onValue={(aggregate) => onChange({ aggregate })}
          />
          <ChoiceField
            label="Compare with"
            hint={value.compare && "Thresholds are changes in per cent; a fall is negative."}
            choices={BASELINES}
            value={value.compare}
            onValue={(compare) => onChange({ compare })}
          />
        </div>
      </More>
    </div>
  );
}
