// All that a view shows is in the URL after "#", so it can be shared and needs no path of its own.
import type { ComponentType } from "preact";
import { mayDropEdits } from "./leave";
import { Store, useStore } from "./store";

export interface PageProps {
  /** The decoded `:name` segments of the route. */
  args: Record<string, string>;
}

export interface Route {
  /** Such as "/alerts/:id". A last segment "*" takes any rest. The first that matches wins. */
  path: string;
  title: string;
  page: ComponentType<PageProps>;
}

/** A parameter that is undefined or empty is left out; a list repeats it. */
export type Params = Record<string, string | readonly string[] | undefined>;

export interface Place {
  path: string;
  params: URLSearchParams;
}

export const DEFAULT_WORKSPACE = "default";

/** These go along to every other page. */
const STICKY_PARAMS = ["workspace", "refresh"];

/** These change how a page looks, but leave its forms as they are. */
const VIEW_PARAMS = ["refresh", "range", "from", "to", "sort", "chart", "only", "series"];

function readPlace(hash = location.hash): Place {
  const [path = "", ...query] = hash.slice(1).split("?");
  return { path: path.replace(/\/+$/, "") || "/", params: new URLSearchParams(query.join("?")) };
}

const place = new Store(readPlace());

function mayGoTo(target: string): boolean {
  const pageOf = ({ path, params }: Place) =>
    JSON.stringify([path, [...params].filter(([name]) => !VIEW_PARAMS.includes(name)).sort()]);
  return pageOf(readPlace(target)) === pageOf(place.value) || mayDropEdits();
}

// Back, or a typed address. Those cannot be stopped, only taken back.
addEventListener("hashchange", ({ oldURL }) => {
  if (mayGoTo(location.hash)) place.set(readPlace());
  else history.pushState(null, "", oldURL);
});

addEventListener("click", (event) => {
  const { target, defaultPrevented, ctrlKey, metaKey, shiftKey } = event;
  const link = target instanceof Element && target.closest('a[href^="#"]:not([target])');
  if (!link || defaultPrevented || ctrlKey || metaKey || shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href") ?? "", false);
});

export const useLocation = (): Place => useStore(place);

export function currentWorkspace(): string {
  return place.value.params.get("workspace") || DEFAULT_WORKSPACE;
}

function link(path: string, base: URLSearchParams, changes: Params): string {
  for (const [name, value] of Object.entries(changes)) {
    base.delete(name);
    for (const one of [value ?? []].flat()) if (one !== "") base.append(name, one);
  }
  const query = base.toString();
  return `#${path}${query && "?"}${query}`;
}

/** A link to another page. Segments of `path` that are users' text must be URI-encoded. */
export function href(path: string, params: Params = {}): string {
  const sticky = [...place.value.params].filter(([name]) => STICKY_PARAMS.includes(name));
  return link(path, new URLSearchParams(sticky), params);
}

/** A link to this page, with some parameters changed. */
export function hrefWith(changes: Params): string {
  return link(place.value.path, new URLSearchParams(place.value.params), changes);
}

function go(target: string, replace: boolean): void {
  if (target === location.hash || !mayGoTo(target)) return;
  if (replace) history.replaceState(null, "", target);
  else history.pushState(null, "", target);
  place.set(readPlace());
}

export function navigate(path: string, params: Params = {}, { replace = false } = {}): void {
  go(href(path, params), replace);
}

/** With `push`, the browser's Back undoes the change. */
export function setParams(changes: Params, { push = false } = {}): void {
  go(hrefWith(changes), !push);
}

/** State that lives in the URL. */
export function useParam(name: string, fallback = ""): [string, (value: string) => void] {
  const value = useLocation().params.get(name) || fallback;
  return [value, (next) => setParams({ [name]: next === fallback ? undefined : next })];
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

export function matchRoute(
  routes: readonly Route[],
  path: string,
): (PageProps & { route: Route }) | undefined {
  const given = path.split("/");
  for (const route of routes) {
    const wanted = route.path.split("/");
    const open = wanted.at(-1) === "*";
    if (open) wanted.pop();
    if (open ? given.length < wanted.length : given.length !== wanted.length) continue;
    const args: Record<string, string> = {};
    const matches = wanted.every((part, i) => {
      if (part.startsWith(":")) args[part.slice(1)] = decode(given[i] ?? "");
      return part.startsWith(":") || part === given[i];
    });
    if (matches) return { route, args };
  }
  return undefined;
}
