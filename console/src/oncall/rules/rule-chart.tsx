// What a rule measures, with its thresholds and the times at which it would have fired.
import { toNumber } from "../../api/number";
import { QueryChart } from "../../chart";
import { formatValue, guessUnit } from "../../format/values";
import { RangePicker } from "../../range";
import { levelTone } from "../../ui";
import type { RuleGroup, RuleStatus } from "../api";
import { spanOf, type BacktestRun } from "./backtest";
import { BandChart } from "./band-chart";

const MOST_SHADED = 500;

/** `severity` is the level of a PromQL rule, whose thresholds have none. */
export function thresholdsOf(rule: RuleStatus, measure: number, severity: string | undefined) {
  const unit = guessUnit(rule.measures[measure] ?? "");
  return rule.thresholds
    .filter((each) => each.measure === measure && Number.isFinite(toNumber(each.value)))
    .map(({ level, op, value }) => ({
      value: toNumber(value),
      label: `${level} ${op} ${formatValue(toNumber(value), unit, 6)}`.trim(),
      tone: levelTone(level || severity),
    }));
}

/** The measure itself if it is short enough to be read at a glance. */
export function measureTitle({ measures }: RuleStatus, index: number): string {
  const measure = measures[index] ?? "";
  if (measure.length <= 30) return measure;
  return measures.length === 1
    ? "What the rule measures"
    : `Measure ${index + 1} of ${measures.length}`;
}

/** A rule that is not saved comes with its group. */
export type ChartedRule = RuleStatus & { unsaved?: RuleGroup };

export function RuleCharts(props: {
  rule: ChartedRule;
  severity: string | undefined;
  run: BacktestRun | null | undefined;
}) {
  const { rule, severity, run } = props;
  const intervals = run?.intervals
    .slice(-MOST_SHADED)
    .map((interval) => ({ ...spanOf(interval, run), labels: interval.labels }));
  return (
    <div class="rows">
      <div class="row">
        <RangePicker />
      </div>
      {rule.type === "anomaly" ? (
        <BandChart
          rule={rule}
          request={JSON.stringify(rule.unsaved ? { rule_group: rule.unsaved } : { rule: rule.id })}
          intervals={intervals}
        />
      ) : (
        rule.measures.map((measure, index) => (
          <QueryChart
            key={index}
            title={measureTitle(rule, index)}
            expr={measure}
            thresholds={thresholdsOf(rule, index, severity)}
            intervals={intervals}
          />
        ))
      )}
    </div>
  );
}
