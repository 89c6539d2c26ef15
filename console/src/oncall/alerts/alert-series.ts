// Narrows a rule's query to the series that raised one alert.
import type { Labels } from "../../api/client";
import { quote } from "../../format/labels";
import { formatLabelName } from "../matchers";

/**
 * An alert also has labels that its rule added, so only those count that `samples`, some results
 * of its rule's measure, have too.
 */
export function seriesLabels(labels: Labels, samples: readonly Labels[]): [string, string][] {
  return Object.entries(labels).filter(
    ([name]) =>
      name !== "alertname" && name !== "severity" && samples.some((sample) => name in sample),
  );
}

export function narrowed(measure: string, labels: Labels, samples: readonly Labels[]): string {
  const pairs = seriesLabels(labels, samples);
  if (pairs.length === 0) return measure;
  const marker = pairs.reduce(
    (inner, [name, value]) =>
      `label_replace(${inner}, ${quote(name)}, ${quote(value.split("$").join("$$"))}, "", "")`,
    "vector(1)",
  );
  return `(${measure}) and on (${pairs.map(([name]) => formatLabelName(name)).join(", ")}) ${marker}`;
}
