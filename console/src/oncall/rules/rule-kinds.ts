// Turns a draft of a threshold rule into the same rule in PromQL, and back.
import { LEVELS, type Condition, type Rule } from "../api";
import { patched } from "../forms/edit";
import { joinWords } from "../words";
import { conditionsOf, withSeverity } from "./draft";

/** The highest first. */
const levelsOf = ({ levels = {} }: Rule): [string, Condition][] =>
  LEVELS.flatMap((name) => (levels[name] ? [[name, levels[name]]] : []));

const isOtherWord = (severity: string) => !LEVELS.some((level) => level === severity);

/** A PromQL rule has only one level. */
export const withTopLevelOnly = (draft: Rule): Rule => ({
  ...draft,
  levels: Object.fromEntries(levelsOf(draft).slice(0, 1)),
});

/** `inherited` is the level that the rule's group gives. The query is not filled in. */
export function asPromql(draft: Rule, inherited: string): Rule {
  const [name = inherited, level = {}] = levelsOf(draft)[0] ?? [];
  // Any other word, such as "page", counts as warning.
  const own = draft.labels?.severity;
  return patched(draft, {
    times: level.times ?? draft.times,
    recovery_threshold: level.recovery_threshold,
    labels: withSeverity(
      draft.labels,
      own && isOtherWord(own) && name === "warning" ? own : name,
      inherited,
    ),
  });
}

/** What `asPromql` cannot carry over, as a sentence. */
export function lostInPromql(draft: Rule): string | undefined {
  const [top, ...lower] = levelsOf(draft);
  const recovers = conditionsOf(top?.[1] ?? {}).list.some(
    (each) => each.recovery_threshold !== undefined,
  );
  const lost = [
    ...lower.map(([name]) => `the level ${name}`),
    ...(recovers ? ["the recovery values of its conditions"] : []),
  ];
  if (lost.length === 0) return undefined;
  return `A PromQL rule has one level and one recovery value, so this leaves out ${joinWords(lost)}. Switch back to keep all.`;
}

/** For a rule that has no levels yet. Its metric and threshold are not filled in. */
export function asThreshold(draft: Rule, inherited: string): Rule {
  const { times, recovery_threshold, labels } = draft;
  const name = LEVELS.find((each) => each === (labels?.severity ?? inherited)) ?? "warning";
  const level = patched<Condition>({ op: ">" }, { times, recovery_threshold });
  return patched(draft, { times: undefined, levels: { [name]: level } });
}
