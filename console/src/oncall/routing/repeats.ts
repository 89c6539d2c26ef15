// How often the routes repeat a rule's notices.
import type { Labels } from "../../api/client";
import type { Definition, RouteNode } from "../api";
import { passes } from "../matchers";
import { allMatchers } from "./tree";

export const SHARED_ROUTING = "*";
export const USUAL_REPEAT = "4h";

/** The workspace's own, or else the shared one, which only the default workspace is shown. */
export function routeInEffect(all: readonly Definition<"routing">[]): RouteNode | undefined {
  const enabled = all.filter(({ routing }) => !routing.disabled);
  return (enabled.find(({ name }) => name !== SHARED_ROUTING) ?? enabled[0])?.routing.route;
}

/** Of the routes that an alert can take, if it has the `known` labels and any others. */
export function repeatIntervals(node: RouteNode, known: Labels, above = USUAL_REPEAT): string[] {
  const own = node.repeat_interval ?? above;
  const below: string[] = [];
  let staysHere = true;
  for (const child of node.routes ?? []) {
    const matchers = allMatchers(child.matchers, child.match, child.match_re);
    const decided = matchers.filter(({ name }) => name in known);
    if (!decided.every((matcher) => passes(matcher, known))) continue;
    below.push(...repeatIntervals(child, known, own));
    if (decided.length < matchers.length) continue;
    staysHere = false;
    if (!child.continue) break;
  }
  return [...new Set(staysHere ? [own, ...below] : below)];
}
