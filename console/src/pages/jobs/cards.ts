// The cards of a scope, and what is remarkable about each.
import type { Labels } from "../../api/client";
import { query, type Span } from "../../api/prometheus";
import { formatValue } from "../../format/values";
import { untilNow } from "../../range";
import { CARD_AND_HOLDER, IDENTITY, isAbout, keyOf, pick } from "../shared/identity";
import { formatQuantity, loadReadings, select, toneOf, type Reading } from "../shared/readings";
import { namesOfReadings } from "../shared/thing-link";
import { findOutliers } from "./outliers";
import { GPU_MEMORY, HEALTH, POWER, SM, TEMPERATURE, USE, namesOf } from "./quantities";

export const CARD_QUANTITIES = [USE, TEMPERATURE, GPU_MEMORY, POWER, SM, HEALTH];

export interface GpuCard extends Reading {
  /** Unique among those loaded: it has the holder if the card has several. */
  name: string;
  remark?: { tone: "critical" | "warning"; text: string };
}

/** Long enough for the pause between two steps not to count. */
const USE_WINDOW = "5m";
const MISSING = "missing";
/** With less of both, a card that no known job holds counts as free. */
const BUSY_PERCENT = { use: 5, memory: 10 };

export const isMissing = ({ values }: Reading): boolean => MISSING in values;

/** Not every exporter says who holds a card. */
export function isInUse({ labels, values }: Reading): boolean {
  const [use = 0, memory = 0] = [values[USE.name], values[GPU_MEMORY.name]];
  return "training_job" in labels || use >= BUSY_PERCENT.use || memory >= BUSY_PERCENT.memory;
}

export function holderName(card: Reading): string {
  return (
    card.labels.training_job ?? (isMissing(card) ? "missing" : isInUse(card) ? "in use" : "free")
  );
}

/** The training code knows its card, or else only its pod or its node. */
function namesCard(alert: Labels, card: Labels): boolean {
  const by = alert.node && alert.gpu ? ["node", "gpu"] : alert.pod ? ["pod"] : ["node"];
  return (
    isAbout(alert, "job", card) && by.every((name) => alert[name] && alert[name] === card[name])
  );
}

function remarkOnState(card: Reading): string | undefined {
  if (isMissing(card)) return "Missing: it no longer reports";
  const { values } = card;
  const celsius = values[TEMPERATURE.name];
  if (toneOf(TEMPERATURE, celsius)) return `Hot: ${formatQuantity(TEMPERATURE, celsius)}`;
  return toneOf(HEALTH, values[HEALTH.name]) && "Unhealthy: it reports a fault";
}

export async function loadCards(
  matchers: readonly string[],
  span: Span,
  signal: AbortSignal,
): Promise<GpuCard[]> {
  const held = select(`card:${USE.name}`, [...matchers, 'training_job!=""']);
  const asked = {
    level: "card" as const,
    quantities: [...namesOf(CARD_QUANTITIES), MISSING],
    identity: CARD_AND_HOLDER,
    matchers,
  };
  const { endMs } = untilNow(span);
  const [readings, means, stragglers] = await Promise.all([
    loadReadings(asked, span, signal),
    query(`avg_over_time(${held}[${USE_WINDOW}]) and ${held}`, endMs, signal),
    query('ALERTS{alertname="TrainingStraggler", alertstate="firing"}', endMs, signal),
  ]);

  const useByJob = new Map<string, Map<string, number>>();
  for (const { labels, value } of means.samples) {
    const job = keyOf(labels, IDENTITY.job);
    useByJob.set(
      job,
      (useByJob.get(job) ?? new Map<string, number>()).set(keyOf(labels, CARD_AND_HOLDER), value),
    );
  }
  const outOfStep = new Map<string, string>();
  for (const use of useByJob.values()) {
    const { usual, odd } = findOutliers(use);
    for (const key of odd) {
      const [own, others] = [use.get(key), usual].map((value) => formatValue(value, "percent", 2));
      outOfStep.set(
        key,
        `Out of step: ${own} use over ${USE_WINDOW}, against ${others} in its job`,
      );
    }
  }

  const names = namesOfReadings(
    "card",
    readings.map((card) => ({ ...card, labels: pick(card.labels, CARD_AND_HOLDER) })),
  );
  return readings.map((card) => {
    const state = remarkOnState(card);
    const lags =
      "training_job" in card.labels &&
      stragglers.samples.some(({ labels }) => namesCard(labels, card.labels));
    const text =
      state ?? (lags ? "Straggler: its worker holds the job back" : outOfStep.get(card.key));
    return {
      ...card,
      name: names.get(card.key) ?? "",
      remark: text ? { tone: state ? "critical" : "warning", text } : undefined,
    };
  });
}
