// Labels as PromQL and as names. Their text never becomes syntax.
import type { Labels } from "../api/client";

/** A PromQL string. JSON's escapes are all PromQL's too. */
export const quote = (text: string): string => JSON.stringify(text);

export function matcher(name: string, value: string, op = "="): string {
  return `${/^[a-z_]\w*$/i.test(name) ? name : quote(name)}${op}${quote(value)}`;
}

/** Words that PromQL would not take for a metric's name. */
const RESERVED = /^(inf|nan|bool|on|ignoring|group_left|group_right|atan2)$/i;

/** Such as `up{job="node"}`. */
export function selector(labels: Labels): string {
  const { __name__: name, ...rest } = labels;
  const matchers = Object.entries(rest).map(([label, value]) => matcher(label, value));
  if (name === undefined) return `{${matchers.join(", ")}}`;
  if (!/^[a-z_:][\w:]*$/i.test(name) || RESERVED.test(name)) {
    return `{${[quote(name), ...matchers].join(", ")}}`;
  }
  return matchers.length > 0 ? `${name}{${matchers.join(", ")}}` : name;
}

/** For reading: `up job=node`. */
export function seriesName(labels: Labels): string {
  const { __name__: name, ...rest } = labels;
  const pairs = Object.entries(rest).map(([label, value]) => `${label}=${value}`);
  return [name ?? [], pairs].flat().join(" ") || "value";
}

/** The labels that all the sets have, with one value. */
export function sharedLabels(sets: readonly Labels[]): Labels {
  const isShared = ([name, value]: [string, string]) => sets.every((set) => set[name] === value);
  return Object.fromEntries(Object.entries(sets[0] ?? {}).filter(isShared));
}

/** Longer names lose the labels that they can do without. */
const HANDY_NAME_LENGTH = 48;

/** The labels that tell the sets apart, but not the wordiest of them if the rest does that too. */
function tellingLabels(sets: readonly Labels[]): string[] {
  const names = [...new Set(sets.flatMap((labels) => Object.keys(labels)))];
  let kept = names.filter((name) => sets.some((set) => set[name] !== sets[0]?.[name]));
  const widthOf = (name: string) =>
    sets.reduce((most, set) => Math.max(most, set[name]?.length ?? 0), 0);
  const widths = new Map(kept.map((name) => [name, name.length + widthOf(name) + 2]));
  const width = (some: string[]) => some.reduce((sum, name) => sum + (widths.get(name) ?? 0), 0);
  const countApart = (some: string[]) =>
    new Set(sets.map((set) => some.map((name) => set[name]).join("\n"))).size;
  const apart = countApart(kept);
  for (const name of [...kept].sort((a, b) => width([b]) - width([a]))) {
    if (width(kept) <= HANDY_NAME_LENGTH) break;
    const rest = kept.filter((other) => other !== name);
    if (name !== "__name__" && countApart(rest) === apart) kept = rest;
  }
  return kept;
}

/** A short name for each label set. */
export function distinctNames(sets: readonly Labels[]): string[] {
  const telling = tellingLabels(sets);
  return sets.map((labels) => {
    const own = Object.entries(labels).filter(([name]) => telling.includes(name));
    return seriesName(own.length > 0 ? Object.fromEntries(own) : labels);
  });
}

/** `names`, of which those that repeat are followed by the labels that tell them apart. */
export function distinguish(names: readonly string[], sets: readonly Labels[]): string[] {
  const places = new Map<string, number[]>();
  names.forEach((name, i) => (places.get(name) ?? places.set(name, []).get(name))?.push(i));
  const distinct = [...names];
  for (const [name, own] of places) {
    if (own.length === 1) continue;
    const alike = own.map((place) => sets[place] ?? {});
    const telling = tellingLabels(alike);
    own.forEach((place, i) => {
      const values = telling.map((label) => alike[i]?.[label] ?? `no ${label}`);
      distinct[place] = `${name} (${values.join(", ") || i + 1})`.trim();
    });
  }
  return distinct;
}

const collator = new Intl.Collator(undefined, { numeric: true });

/** Orders "gpu-2" before "gpu-10". */
export const compareText = (a: string, b: string): number => collator.compare(a, b);

/** Matches a label that has this value, or is absent. */
export function optionalMatcher(name: string, value: string): string {
  return matcher(name, `${value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}|`, "=~");
}
