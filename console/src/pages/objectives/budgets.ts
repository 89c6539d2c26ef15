// Objectives as rows of a table, from the series that they record.
import type { Labels } from "../../api/client";
import { query } from "../../api/prometheus";
import { compareText } from "../../format/labels";
import type { Tone } from "../../ui";
import { select } from "../shared/readings";

/** One objective for one set of its `by` labels. */
export interface Budget {
  key: string;
  name: string;
  group: string;
  /** Its `by` labels. */
  labels: Labels;
  targetPercent: number;
  window: string;
  /** Undefined until the objective has seen a series. */
  remainingPercent?: number;
  /** Undefined without events now. */
  burn?: number;
}

export const REMAINING = "objective:budget_remaining_percent";
export const BURN = "objective:burn";

export function byLabels(labels: Labels): Labels {
  const own = ["__name__", "objective", "objective_group"];
  return Object.fromEntries(Object.entries(labels).filter(([name]) => !own.includes(name)));
}

const objectiveKey = (labels: Labels) => JSON.stringify([labels.objective, labels.objective_group]);
const seriesKey = (labels: Labels) =>
  objectiveKey(labels) + JSON.stringify(Object.entries(byLabels(labels)).sort());

/** The least budget first. */
export async function loadBudgets(
  matchers: readonly string[],
  timeMs: number,
  signal: AbortSignal,
): Promise<Budget[]> {
  const read = async (metric: string) =>
    (await query(select(metric, matchers), timeMs, signal)).samples;
  const [targets, budgets, burns] = await Promise.all([
    read("objective:target_percent"),
    read(REMAINING),
    read(BURN),
  ]);
  const burnOf = new Map(burns.map(({ labels, value }) => [seriesKey(labels), value]));
  const rows = targets.flatMap((target): Budget[] => {
    const { objective: name = "", objective_group: group = "", window = "" } = target.labels;
    const key = objectiveKey(target.labels);
    const shared = { name, group, window, targetPercent: target.value };
    const own = budgets.filter(({ labels }) => objectiveKey(labels) === key);
    if (own.length === 0) return [{ ...shared, key, labels: {} }];
    return own.map(({ labels, value }) => ({
      ...shared,
      key: seriesKey(labels),
      labels: byLabels(labels),
      remainingPercent: value,
      burn: burnOf.get(seriesKey(labels)),
    }));
  });
  const left = (row: Budget) => row.remainingPercent ?? Number.MAX_VALUE;
  return rows.sort((a, b) => left(a) - left(b) || compareText(a.key, b.key));
}

/** The share of good events in the window. */
export function goodPercent({ targetPercent, remainingPercent }: Budget): number | undefined {
  if (remainingPercent === undefined) return undefined;
  return 100 - (1 - remainingPercent / 100) * (100 - targetPercent);
}

export function budgetTone({ remainingPercent = 100 }: Budget): Tone | undefined {
  if (remainingPercent <= 0) return "critical";
  return remainingPercent < 25 ? "warning" : undefined;
}
