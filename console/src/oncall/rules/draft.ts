// A rule as the form holds it, and its way back into its group.
import type { Labels } from "../../api/client";
import type { Condition, Rule, RuleGroup, Telling } from "../api";
import { canonical, patched, replaced } from "../forms/edit";
import { objectiveName } from "./objective";

export type RuleType = "threshold" | "anomaly" | "promql" | "recording";

export function typeOf(rule: Rule): RuleType {
  if (rule.record !== undefined) return "recording";
  if (rule.anomaly) return "anomaly";
  return rule.expr === undefined ? "threshold" : "promql";
}

const OP_SPELLINGS = [
  "> gt above",
  ">= => ≥ ge gte",
  "< lt below",
  "<= =< ≤ le lte",
  "== = eq",
  "!= <> ≠ ne neq",
];

/** The symbol for any of a comparison's spellings. */
export function opSymbol(op: string | undefined): string {
  const word = op?.trim().toLowerCase() ?? "";
  return OP_SPELLINGS.map((all) => all.split(" ")).find((all) => all.includes(word))?.[0] ?? word;
}

const levelName = (text: string) =>
  text
    .trim()
    .toLowerCase()
    .replace(/^warn$/, "warning");

const NO_LEVEL = {
  threshold: undefined,
  recovery_threshold: undefined,
  all: undefined,
  any: undefined,
};
const NO_MEASURE = {
  metric: undefined,
  statistic: undefined,
  period: undefined,
  by: undefined,
  aggregate: undefined,
  compare: undefined,
};

const hasLevels = (rule: Rule) => Object.keys(rule.levels ?? {}).length > 0;

/** The level of those of its rules that name none. */
export const levelOfGroup = ({ labels, tags }: Telling): string =>
  tags?.severity ?? labels?.severity ?? "warning";

/** Leaves the label out if the rule has that level anyway. */
export const withSeverity = (
  labels: Labels | undefined,
  level: string,
  inherited: string,
): Labels => patched(labels ?? {}, { severity: level === inherited ? "" : level });

/**
 * In a draft, a threshold rule always has `levels`, under their usual names. `inherited` is the
 * level of its group.
 */
export function toDraft(rule: Rule, inherited = "warning"): Rule {
  if (typeOf(rule) !== "threshold") return rule;
  if (hasLevels(rule)) {
    const levels = Object.entries(rule.levels ?? {}).map(
      ([name, level]) => [levelName(name), level] as const,
    );
    return { ...rule, levels: Object.fromEntries(levels) };
  }
  const { severity = inherited, ...labels } = rule.labels ?? {};
  const { threshold, recovery_threshold, all, any } = rule;
  const level = patched<Condition>({}, { threshold, recovery_threshold, all, any });
  return patched(rule, { ...NO_LEVEL, labels, levels: { [levelName(severity)]: level } });
}

/**
 * Leaves out the keys of the other types. A threshold rule that was written without `levels`
 * stays so while it has only one, since its level may come from its group.
 */
export function fromDraft(draft: Rule, type: RuleType, original?: Rule, inherited?: string): Rule {
  if (type === "anomaly") {
    const anomaly = draft.anomaly ?? {};
    return patched(draft, {
      ...NO_LEVEL,
      op: undefined,
      levels: undefined,
      expr: undefined,
      anomaly,
    });
  }
  if (type !== "threshold") {
    return {
      ...patched(draft, { ...NO_MEASURE, anomaly: undefined, op: undefined, levels: undefined }),
      expr: draft.expr ?? "",
    };
  }
  const labels = patched(draft.labels ?? {}, { severity: "" });
  const rule = patched(draft, {
    expr: undefined,
    anomaly: undefined,
    recovery_threshold: undefined,
    labels,
  });
  const [only, another] = Object.entries(rule.levels ?? {});
  if (!original || typeOf(original) !== "threshold" || hasLevels(original) || !only || another)
    return rule;
  const [name, level] = only;
  const unchanged = name in (toDraft(original, inherited).levels ?? {});
  const severity = unchanged ? original.labels?.severity : name;
  return patched(
    { ...rule, ...level },
    { levels: undefined, labels: patched(labels, { severity }) },
  );
}

/** The conditions of a level, and the word that joins them. */
export function conditionsOf(level: Condition): { join: "all" | "any"; list: Condition[] } {
  if (level.any?.length) return { join: "any", list: level.any };
  return { join: "all", list: level.all?.length ? level.all : [] };
}

/** Moves a level's own comparison into a list, and adds a blank one to that. */
export function withAnotherCondition(level: Condition): Condition {
  const { join, list } = conditionsOf(level);
  const { op, threshold, recovery_threshold } = level;
  const first = patched<Condition>({}, { op, threshold, recovery_threshold });
  return patched(level, {
    ...NO_LEVEL,
    [join]: [...(list.length > 0 ? list : [first]), { op: ">" }],
  });
}

export function withConditions(
  level: Condition,
  join: "all" | "any",
  list: Condition[],
): Condition {
  const bare = patched(level, NO_LEVEL);
  return list.length === 1
    ? patched({ ...bare, ...list[0] }, { all: undefined, any: undefined, times: level.times })
    : { ...bare, [join]: list };
}

/** What the form still needs before the server can try the rule. */
export function lacking(rule: Rule, type: RuleType): string | undefined {
  if (type === "anomaly") return rule.metric ? undefined : "a metric";
  if (type !== "threshold") return rule.expr?.trim() ? undefined : "a query";
  const levels = Object.values(toDraft(rule).levels ?? {});
  const conditions = levels.flatMap((level): Condition[] => {
    const { list } = conditionsOf(level);
    return list.length > 0 ? list.map((each) => ({ metric: level.metric, ...each })) : [level];
  });
  if (!rule.metric && conditions.some((each) => !each.metric)) return "a metric";
  const isNumber = ({ threshold }: Condition) =>
    threshold !== undefined && !Number.isNaN(Number(threshold));
  return conditions.every(isNumber) ? undefined : "a threshold";
}

/**
 * The group, as it is stored now, with `rule` in the place of `original`. Changes that others made
 * to its other rules are kept. Nothing if they changed this one, unless `overwrite` is set.
 */
export function withRule(
  group: RuleGroup,
  rule: Rule,
  original: Rule | undefined,
  overwrite: boolean,
) {
  const nameOf = (each: Rule) => each.alert ?? each.record ?? objectiveName(each);
  let index = original
    ? group.rules.findIndex((each) => canonical(each) === canonical(original))
    : -1;
  if (original && index < 0) {
    if (!overwrite) return undefined;
    index = group.rules.findIndex((each) => nameOf(each) === nameOf(original));
  }
  const rules = index < 0 ? [...group.rules, rule] : replaced(group.rules, index, rule);
  return { group: { ...group, rules }, index: index < 0 ? group.rules.length : index };
}
