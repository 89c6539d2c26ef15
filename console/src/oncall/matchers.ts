// Label matchers as the alerting API writes them: `node="a1", pod=~"train-.*"`.
import type { Labels } from "../api/client";

export const MATCH_OPS = ["=", "!=", "=~", "!~"] as const;

export interface Matcher {
  name: string;
  op: string;
  value: string;
}

const QUOTED = String.raw`"(?:[^"\\]|\\[^])*"`;
const MATCHER = String.raw`\s*(${QUOTED}|[^\s=!~,"{}]+)\s*(=~|!~|!=|=)(?!=)\s*(${QUOTED}|[^,"]*)\s*(?:,\s*|$)`;

function unquote(word: string): string {
  const text = word.startsWith('"') ? word.slice(1, -1) : word.trim();
  return text.replace(/\\(["\\n])/g, (_, escaped: string) => (escaped === "n" ? "\n" : escaped));
}

function enquote(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** Nothing if the text is not a list of matchers. */
export function parseMatchers(text: string): Matcher[] | undefined {
  const list = text
    .trim()
    .replace(/^\{([^]*)\}$/, "$1")
    .trim();
  const next = new RegExp(MATCHER, "y");
  const matchers: Matcher[] = [];
  while (next.lastIndex < list.length) {
    const [, name, op, value] = next.exec(list) ?? [];
    if (name === undefined || op === undefined || value === undefined) return undefined;
    matchers.push({ name: unquote(name), op, value: unquote(value) });
  }
  return matchers;
}

/** For texts that the server has accepted. */
export function readMatchers(texts: readonly string[]): Matcher[] {
  return texts.flatMap((text) => parseMatchers(text) ?? []);
}

export function formatLabelName(name: string): string {
  return /^[a-zA-Z_]\w*$/.test(name) ? name : enquote(name);
}

export function formatMatcher({ name, op, value }: Matcher): string {
  return formatLabelName(name) + op + enquote(value);
}

export function formatMatchers(matchers: readonly Matcher[]): string {
  return matchers.map(formatMatcher).join(",");
}

/** As the server decides it, for the expressions that JavaScript reads in the same way. */
export function passes({ name, op, value }: Matcher, labels: Labels): boolean {
  const text = labels[name] ?? "";
  if (!op.endsWith("~")) return (text === value) === (op === "=");
  try {
    return new RegExp(`^(?:${value})$`, "s").test(text) === (op === "=~");
  } catch {
    return true;
  }
}

/** Those that pick out one alert, at whichever level it is. */
export function matchersOfAlert(labels: Labels): string {
  const pairs = Object.entries(labels).filter(([name]) => name !== "severity");
  pairs.sort(
    ([a], [b]) => Number(b === "alertname") - Number(a === "alertname") || a.localeCompare(b),
  );
  return formatMatchers(pairs.map(([name, value]) => ({ name, op: "=", value })));
}

/**
 * A threshold rule's `metric`, as a name and matchers. One with PromQL's other quotes or escapes
 * stays whole, as the name, so that editing cannot change its meaning.
 */
export function splitSelector(selector: string): { name: string; matchers: Matcher[] } {
  const [, name, braces] = /^\s*([\w:]+)\s*(\{[^]*\})\s*$/.exec(selector) ?? [];
  const plain = !/=~?\s*['`]|!~\s*['`]|\\/.test(selector.replace(/\\["\\n]/g, ""));
  const matchers = braces !== undefined && plain ? parseMatchers(braces) : undefined;
  return name !== undefined && matchers ? { name, matchers } : { name: selector, matchers: [] };
}

export function joinSelector(name: string, matchers: readonly Matcher[]): string {
  const start = name.trim();
  if (matchers.length === 0) return start;
  const head = start.endsWith("}")
    ? start.replace(/,?\s*\}$/, ",").replace(/\{,$/, "{")
    : `${start}{`;
  return `${head}${formatMatchers(matchers)}}`;
}
