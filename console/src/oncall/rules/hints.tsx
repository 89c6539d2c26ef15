// What is allowed in a rule, but seldom meant.
import { useDebounced, useLoadOnce } from "../../load";
import { Note } from "../../ui";
import { LEVELS, listRules, type Rule } from "../api";
import { canonical } from "../forms/edit";
import { opSymbol } from "./draft";
import { ruleHref } from "./rule-state";

/** `name` is empty for a rule that keeps the name which it has. */
export function NamesakeHint({ name }: { name: string }) {
  const settled = useDebounced(name.trim());
  const { data } = useLoadOnce(
    async (signal) => (settled ? listRules({ rule: settled }, signal) : []),
    [settled],
  );
  const other = data?.find((rule) => rule.name === name.trim());
  if (!other) return null;
  return (
    <Note tone="warning">
      The group {other.group} already has{" "}
      <a href={ruleHref(other)} target="_blank">
        a rule of this name
      </a>
      . Saving makes a second one, and both are checked.
    </Note>
  );
}

/** Pairs of a higher and a lower level, where the higher one holds whenever the lower one does. */
function shadowedLevels({ levels = {}, op: usualOp }: Rule): [string, string][] {
  const compared = LEVELS.flatMap((name) => {
    const {
      op = usualOp,
      threshold,
      metric,
      statistic,
      period,
      by,
      aggregate,
      compare,
    } = levels[name] ?? {};
    const sign = { ">": 1, "<": -1 }[opSymbol(op).charAt(0)];
    if (threshold === undefined || sign === undefined) return [];
    const measure = canonical([sign, metric, statistic, period, by, aggregate, compare]);
    return [{ name, measure, bound: sign * Number(threshold) }];
  });
  return compared.flatMap((higher, index) =>
    compared
      .slice(index + 1)
      .filter(({ measure, bound }) => measure === higher.measure && higher.bound < bound)
      .map((lower): [string, string] => [higher.name, lower.name]),
  );
}

export function LevelHints({ rule }: { rule: Rule }) {
  return (
    <>
      {shadowedLevels(rule).map(([higher, lower]) => (
        <Note key={higher + lower} tone="warning">
          The {higher} threshold is reached before the {lower} one, and the higher level wins. Are
          they the wrong way round?
        </Note>
      ))}
    </>
  );
}
