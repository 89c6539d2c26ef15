// An objective is an item of a group's rules that stands for several of them.
import type { Rule, Typed } from "../api";

export interface Objective extends Rule {
  objective?: string;
  target_percent?: Typed;
  window?: string;
  total?: string;
  good?: string;
  bad?: string;
  histogram?: string;
  limit?: Typed;
}

/** Undefined for a plain rule. */
export const objectiveName = (item: Objective): string | undefined => item.objective;
