// What is allowed in a rule, but seldom meant.
import { useDebounced, useLoadOnce } from "../../load";
import { Note } from "../../ui";
import { listRules, type Rule } from "../api";
import { shadowedLevels } from "./draft";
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
