// What else a silence for some alerts could cover: all of their node, job, model or rule.
import { IDENTITY } from "../../pages/shared/identity";
import type { Matcher } from "../matchers";
import { commonLabels, equal } from "./cover";

/** Each identity is a name and what it lies within. The first whose name the alerts have counts. */
const WIDER: Record<string, (readonly string[])[]> = {
  "This node": [
    IDENTITY.node,
    ...["Hostname", "host", "instance"].map((name) => [name, "cluster"]),
  ],
  "This job": [IDENTITY.job],
  "This model": [IDENTITY.model],
  "This rule": [["alertname"]],
};

export interface Scope {
  label: string;
  /** One list of matchers for each silence. */
  lists: Matcher[][];
}

/** Only those that all the alerts of `lists` share. */
export function widerScopes(lists: readonly (readonly Matcher[])[]): Scope[] {
  const common = commonLabels(lists);
  const named = new Set(lists.flat().flatMap(({ name, value }) => (value ? [name] : [])));
  return Object.entries(WIDER).flatMap(([label, identities]) => {
    const needed = identities
      .find(([name = ""]) => named.has(name))
      ?.filter((name) => named.has(name));
    if (!needed?.every((name) => name in common)) return [];
    return [{ label, lists: [needed.map((name) => equal(name, common[name] ?? ""))] }];
  });
}
