// The switch between Threshold, Anomaly and PromQL in a rule's form.
import { useRef, useState } from "preact/hooks";
import { useAction } from "../../load";
import type { Rule, RuleGroup } from "../api";
import { canonical, patched } from "../forms/edit";
import { fromDraft, lacking, levelOfGroup, typeOf, type RuleType } from "./draft";
import { previewRules } from "./preview";
import { asPromql, asThreshold, lostInPromql, withTopLevelOnly } from "./rule-kinds";

async function queryOf(group: Omit<RuleGroup, "rules">, draft: Rule): Promise<string | undefined> {
  const rule = fromDraft(withTopLevelOnly(draft), "threshold");
  if (lacking(rule, "threshold")) return draft.expr;
  const rules = [{ ...rule, alert: rule.alert ?? "Preview", annotations: undefined }];
  return (await previewRules({ ...group, rules }))?.query;
}

/** What decides when a threshold rule fires. */
function conditionText({ metric, statistic, period, by, aggregate, compare, levels }: Rule) {
  return canonical([metric, statistic, period, by, aggregate, compare, levels]);
}

export function useKindSwitch(
  draft: Rule,
  setDraft: (change: (old: Rule) => Rule) => void,
  group: Omit<RuleGroup, "rules">,
) {
  const [type, setType] = useState(typeOf(draft));
  const inherited = levelOfGroup(group);
  // Both kinds have `times`. This is the draft as it was in the kind that is not shown.
  const other = useRef<Rule>();
  const { run, error } = useAction(async (next: RuleType) => {
    if (next === type) return;
    // An anomaly rule has one level, and keeps it as a PromQL rule does.
    if (type !== "threshold" && next !== "threshold") {
      setType(next);
      return;
    }
    const earlier = other.current;
    if (
      earlier &&
      conditionText(earlier) === conditionText(draft) &&
      (earlier.expr || next !== "promql")
    ) {
      setDraft((old) => patched(old, { times: earlier.times }));
    } else if (next === "promql") {
      const expr = await queryOf(group, draft);
      setDraft((old) => patched(asPromql(old, inherited), { expr }));
    } else if (next === "anomaly") {
      setDraft((old) => asPromql(old, inherited));
    } else {
      setDraft((old) => asThreshold(old, inherited));
    }
    other.current = draft;
    setType(next);
  });
  return { type, switchTo: run, error, lost: type === "promql" ? lostInPromql(draft) : undefined };
}
