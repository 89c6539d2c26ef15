// The chart and the backtest of a rule that is being edited.
import { rpc } from "../../api/client";
import { useDebounced, useLoadOnce, type Load } from "../../load";
import { useRange } from "../../range";
import { Card, Empty, Loaded } from "../../ui";
import type { Rule, RuleGroup, RuleStatus } from "../api";
import { patched } from "../forms/edit";
import { BacktestCard, useBacktest } from "./backtest";
import { lacking, type RuleType } from "./draft";
import { RuleCharts, type ChartedRule } from "./rule-chart";

export interface Preview {
  /** What the server makes of the rule. */
  load: Load<ChartedRule | null>;
  /** The request for its backtest, once it is complete. */
  backtest: string | undefined;
  lacks: string | undefined;
}

/** What the server makes of the group's first rule. */
export async function previewRules(
  group: RuleGroup,
  signal?: AbortSignal,
): Promise<RuleStatus | null> {
  const request = { ...group, name: group.name || "preview", disabled: false };
  return (
    (await rpc<{ rules: RuleStatus[] }>("AlertService/PreviewRules", request, signal)).rules[0] ??
    null
  );
}

export function usePreview(group: Omit<RuleGroup, "rules">, rule: Rule, type: RuleType): Preview {
  const lacks = lacking(rule, type);
  const named =
    type === "recording"
      ? { record: rule.record ?? "preview" }
      : { alert: rule.alert ?? "Preview" };
  const tried = patched(rule, { ...named, disabled: false, annotations: undefined });
  // The chart helps to choose a threshold, so it does not wait for one.
  const { metric, statistic, period, by, aggregate, compare } = rule;
  const measured = {
    ...named,
    metric,
    statistic,
    period,
    by,
    aggregate,
    compare,
    op: ">",
    threshold: "Infinity",
  };
  const rules =
    lacks === undefined ? [tried] : lacks === "a threshold" && metric ? [measured] : undefined;
  const request = useDebounced(
    JSON.stringify({
      complete: !lacks,
      group: rules && { ...group, name: group.name || "preview", disabled: false, rules },
    }),
    500,
  );
  const settled = JSON.parse(request) as { complete: boolean; group?: RuleGroup };
  const load = useLoadOnce(
    async (signal) => {
      const status = settled.group ? await previewRules(settled.group, signal) : null;
      return status && { ...status, unsaved: settled.group };
    },
    [request],
  );
  const testable = settled.complete && type !== "recording" && !load.error;
  return {
    load,
    lacks,
    backtest: testable ? JSON.stringify({ rule_group: settled.group }) : undefined,
  };
}

export function PreviewPane({
  preview,
  severity,
}: {
  preview: Preview;
  severity: string | undefined;
}) {
  const backtest = useBacktest(preview.backtest);
  const { zoom } = useRange();
  const wanted = preview.lacks ?? "a moment";
  return (
    <div class="stack preview">
      <Loaded from={preview.load}>
        {(rule) =>
          rule ? (
            <>
              <RuleCharts rule={rule} severity={severity} run={backtest.data} />
              {rule.type !== "recording" && (
                <BacktestCard load={backtest} onShow={zoom}>
                  <p class="muted">Give it {wanted}, to see how often it would have fired.</p>
                </BacktestCard>
              )}
            </>
          ) : (
            <Card>
              <Empty icon="chart" title={`Give it ${wanted}`}>
                Its chart appears here, and what the rule would have done last week.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </div>
  );
}
