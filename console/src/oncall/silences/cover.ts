// The matchers that silence some alerts and no others.
import type { Labels } from "../../api/client";
import { passes, type Matcher } from "../matchers";

export const equal = (name: string, value: string): Matcher => ({ name, op: "=", value });

function anyOf(name: string, values: readonly string[]): Matcher {
  const [only = "", another] = values;
  if (another === undefined) return equal(name, only);
  const escaped = values.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return { name, op: "=~", value: escaped.join("|") };
}

function namesIn(alerts: readonly Labels[]): string[] {
  return [...new Set(alerts.flatMap((labels) => Object.keys(labels)))].sort(
    (a, b) => Number(b === "alertname") - Number(a === "alertname") || a.localeCompare(b),
  );
}

const valuesOf = (alerts: readonly Labels[], name: string) =>
  [...new Set(alerts.map((labels) => labels[name] ?? ""))].sort();

/** Splits them into parts that each hold every combination of their labels' values. */
function products(alerts: readonly Labels[]): (readonly Labels[])[] {
  const varying = namesIn(alerts)
    .map((name) => ({ name, values: valuesOf(alerts, name) }))
    .filter(({ values }) => values.length > 1)
    .sort((a, b) => a.values.length - b.values.length);
  const combinations = varying.reduce((count, { values }) => count * values.length, 1);
  const [fewest] = varying;
  if (!fewest || combinations <= alerts.length) return [alerts];
  return fewest.values.flatMap((value) =>
    products(alerts.filter((labels) => (labels[fewest.name] ?? "") === value)),
  );
}

/**
 * A list of matchers for each silence that it takes. `others` are alerts that must not be covered,
 * though they may have all the labels of one that is.
 */
export function cover(alerts: readonly Labels[], others: readonly Labels[]): Matcher[][] {
  return products(alerts).map((part) => {
    const names = namesIn(part);
    const matchers = names.map((name) => anyOf(name, valuesOf(part, name)));
    const caught = others.filter((labels) => matchers.every((each) => passes(each, labels)));
    const extra = namesIn(caught).filter((name) => !names.includes(name));
    return [...matchers, ...extra.map((name) => equal(name, ""))];
  });
}

/** The labels whose value all the lists insist on. */
export function commonLabels(lists: readonly (readonly Matcher[])[]): Labels {
  const isCommon = ({ name, op, value }: Matcher) =>
    op === "=" &&
    value !== "" &&
    lists.every((list) => list.some((m) => m.name === name && m.op === op && m.value === value));
  return Object.fromEntries((lists[0] ?? []).filter(isCommon).map((m) => [m.name, m.value]));
}
