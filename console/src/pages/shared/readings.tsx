// The packs' series, named LEVEL:QUANTITY, as the rows of a table.
import type { Labels } from "../../api/client";
import { query, type Span } from "../../api/prometheus";
import { compareText, matcher } from "../../format/labels";
import { formatValue, guessUnit } from "../../format/values";
import { untilNow } from "../../range";
import type { Column, Tone } from "../../ui";
import { identityOf, keyOf, type Kind } from "./identity";
import { Meter } from "./meter";

/** One job, pod, card or model. */
export interface Reading {
  key: string;
  labels: Labels;
  /** By quantity, at the end of the range. */
  values: Partial<Record<string, number>>;
  /** It has samples in the range, but none at its end. */
  ended: boolean;
}

export interface ReadingQuery {
  level: Kind;
  quantities: readonly string[];
  /** The labels that tell rows apart, if more than the level's own. */
  identity?: readonly string[];
  matchers: readonly string[];
  /** If given, those that had this quantity earlier in the range are listed too. */
  endedBy?: string;
}

export const select = (metric: string, matchers: readonly string[]): string =>
  matchers.length > 0 ? `${metric}{${matchers.join(", ")}}` : metric;

export async function loadReadings(
  asked: ReadingQuery,
  range: Span,
  signal: AbortSignal,
): Promise<Reading[]> {
  const { level, quantities, identity, matchers, endedBy } = asked;
  const span = untilNow(range);
  const names = matcher("__name__", `${level}:(${quantities.join("|")})`, "=~");
  const earlier = `last_over_time(${select(`${level}:${endedBy}`, matchers)}[${span.endMs - span.startMs}ms])`;
  const [present, past] = await Promise.all([
    query(select("", [names, ...matchers]), span.endMs, signal),
    endedBy ? query(earlier, span.endMs, signal) : undefined,
  ]);
  const ownKey = (labels: Labels) => keyOf(labels, identity ?? identityOf(level, labels));
  // Two series of one quantity are two things, though they differ only in some other label.
  const [seen, ambiguous] = [new Set<string>(), new Set<string>()];
  for (const { labels } of present.samples) {
    const cell = `${labels.__name__}\n${ownKey(labels)}`;
    if (seen.has(cell)) ambiguous.add(ownKey(labels));
    seen.add(cell);
  }
  const rows = new Map<string, Reading>();
  const rowOf = (labels: Labels, ended: boolean) => {
    const own = ownKey(labels);
    const key = ambiguous.has(own) ? `${own}\n${JSON.stringify({ ...labels, __name__: "" })}` : own;
    const row = rows.get(key) ?? { key, labels, values: {}, ended };
    rows.set(key, row);
    return row;
  };
  for (const { labels, value } of present.samples) {
    const row = rowOf(labels, false);
    row.labels = { ...labels, ...row.labels };
    row.values[labels.__name__?.slice(level.length + 1) ?? ""] = value;
  }
  for (const { labels } of past?.samples ?? []) rowOf(labels, true);
  return [...rows.values()].sort((a, b) => +a.ended - +b.ended || compareText(a.key, b.key));
}

export interface Quantity {
  name: string;
  title: string;
  /** For where it is clear that the quantity is a card's. */
  short?: string;
  /** Undefined while the value is as it should be. */
  tone?: (value: number) => Tone | undefined;
}

export const formatQuantity = ({ name }: Quantity, value: number | undefined): string =>
  formatValue(value, guessUnit(name));

export function toneOf(quantity: Quantity, value: number | undefined): Tone | undefined {
  return value === undefined ? undefined : quantity.tone?.(value);
}

export function quantityColumn(
  quantity: Quantity,
  { wide = false, meter = false } = {},
): Column<Reading> {
  const cell = ({ values }: Reading) => {
    const value = values[quantity.name];
    const text = formatQuantity(quantity, value);
    if (value === undefined) return <span class="muted">{text}</span>;
    if (meter) return <Meter share={value / 100}>{text}</Meter>;
    const tone = toneOf(quantity, value);
    return tone ? <span class={`toned tone-${tone}`}>{text}</span> : text;
  };
  return {
    title: quantity.title,
    numeric: true,
    wide,
    cell,
    sort: (row) => row.values[quantity.name],
  };
}
