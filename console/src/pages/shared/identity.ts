// What makes a job, a pod, a node, a card or a model one thing, in rows, URLs, queries and alerts.
import type { Labels } from "../../api/client";
import { matcher, optionalMatcher } from "../../format/labels";
import { rangeParams } from "../../range";
import { href, useLocation } from "../../router";

export type Kind = "job" | "pod" | "node" | "card" | "model";

/** The labels that name one of each, in the order in which they sort. */
export const IDENTITY: Record<Kind, readonly string[]> = {
  job: ["training_job", "namespace", "cluster"],
  pod: ["pod", "node", "training_job", "namespace", "cluster"],
  node: ["node", "cluster"],
  card: ["node", "gpu", "uuid", "cluster"],
  model: ["model_name", "namespace", "cluster"],
};

/** A card that is shared, as by MIG, has readings for each of its holders. */
export const CARD_AND_HOLDER = [...IDENTITY.card, "pod", "training_job", "namespace"];

export const keyOf = (labels: Labels, identity: readonly string[]): string =>
  identity.map((name) => labels[name] ?? "").join("\n");

/** One row for each thing, of rows that may be finer. */
export function oneOfEach<Row extends { labels: Labels }>(kind: Kind, rows: readonly Row[]): Row[] {
  return [
    ...new Map(rows.map((row) => [keyOf(row.labels, identityOf(kind, row.labels)), row])).values(),
  ];
}

export const pick = (labels: Labels, names: readonly string[]): Labels =>
  Object.fromEntries(Object.entries(labels).filter(([name]) => names.includes(name)));

/** A pod may move between nodes. A job without pods has its part on each node in place of one. */
export const identityOf = (kind: Kind, labels: Labels): readonly string[] =>
  IDENTITY[kind].filter((name) => !(kind === "pod" && labels.pod && name === "node"));

export const gpuName = (labels: Labels): string => `GPU ${labels.gpu ?? labels.uuid ?? "?"}`;

/** Two things may share a name: `distinguish` tells them apart. */
export const NAME_OF: Record<Kind, (labels: Labels) => string> = {
  job: (labels) => labels.training_job ?? "unnamed job",
  pod: (labels) => labels.pod ?? labels.node ?? "unnamed pod",
  node: (labels) => labels.node ?? "unknown node",
  card: (labels) => `${labels.node ?? ""} ${gpuName(labels)}`.trim(),
  model: (labels) => labels.model_name ?? "unnamed model",
};

export interface Scope {
  labels: Labels;
  /** Whether a label that `labels` lacks must be absent. Otherwise it may have any value. */
  exact: boolean;
  /** For the series of the packs. */
  matchers: string[];
}

export const EVERYTHING: Scope = { labels: {}, exact: false, matchers: [] };

/** What the URL names. */
export function useScope(kind: Kind): Scope {
  const given = Object.fromEntries([...useLocation().params].filter(([, value]) => value));
  const names = identityOf(kind, given);
  const exact = "exact" in given;
  return {
    labels: pick(given, names),
    exact,
    matchers: names.flatMap((name) =>
      exact || given[name] ? matcher(name, given[name] ?? "") : [],
    ),
  };
}

/**
 * For alerts, and for what a program reports of itself. Those may lack the namespace and the
 * cluster, or have a cluster only from `external_labels`.
 */
export function looseMatchers(kind: Kind, { labels, exact }: Omit<Scope, "matchers">): string[] {
  return identityOf(kind, labels).flatMap((name) => {
    const value = labels[name];
    if (!value) return exact && name === "namespace" ? matcher(name, "") : [];
    return isOptional(kind, name, labels) ? optionalMatcher(name, value) : matcher(name, value);
  });
}

function isOptional(kind: Kind, name: string, labels: Labels): boolean {
  if (name === "uuid") return "gpu" in labels;
  if (name === "training_job") return kind === "pod" && "pod" in labels;
  return name === "namespace" || name === "cluster";
}

/** Whether an alert is about a thing, by the same rule as `looseMatchers`. */
export function isAbout(alert: Labels, kind: Kind, labels: Labels): boolean {
  return identityOf(kind, labels).every((name) => {
    if (!labels[name]) return name !== "namespace" || !alert[name];
    return alert[name] ? alert[name] === labels[name] : isOptional(kind, name, labels);
  });
}

/** `exact` is false for labels that may not be all of the thing's, such as an alert's. */
export type Linker = (kind: Kind, labels: Labels, exact?: boolean) => string;

/** Makes links that keep the time range. */
export function useLinker(): Linker {
  const range = rangeParams(useLocation().params);
  return (kind, labels, exact = true) =>
    href(kind === "model" ? "/inference/model" : `/jobs/${kind}`, {
      ...pick(labels, identityOf(kind, labels)),
      exact: exact ? "1" : undefined,
      ...range,
    });
}
