import type { ComponentChildren } from "preact";
import { rangeParams } from "../../range";
import { href, useLocation } from "../../router";
import { Page, Tabs } from "../../ui";
import "./explore.css";

const TABS = [
  { label: "Query", path: "/explore" },
  { label: "Metrics", path: "/explore/metrics" },
  { label: "Cardinality", path: "/explore/cardinality" },
];

/** Each tab finds its view again after a look at another. */
const KEPT_PARAMS = ["expr", "view", "only", "search", "prefix"];

/** A link that runs a query, over the page's range. */
export function QueryLink(props: { expr: string; view?: string; children: ComponentChildren }) {
  const { expr, view, children } = props;
  return (
    <a
      class="mono wrap"
      href={href("/explore", { expr, view, ...rangeParams(useLocation().params) })}
    >
      {children}
    </a>
  );
}

export function ExploreFrame(props: { actions?: ComponentChildren; children: ComponentChildren }) {
  const { path: here, params } = useLocation();
  const kept = {
    ...rangeParams(params),
    ...Object.fromEntries(KEPT_PARAMS.map((name) => [name, params.getAll(name)])),
  };
  return (
    <Page title="Explore" actions={props.actions}>
      <Tabs
        tabs={TABS.map(({ label, path }) => ({
          label,
          href: href(path, kept),
          current: path === here,
        }))}
      />
      {props.children}
    </Page>
  );
}
