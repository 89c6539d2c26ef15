import type { ComponentChildren } from "preact";
import { RangePicker, rangeParams } from "../../range";
import { href, useLocation } from "../../router";
import { Page, Tabs } from "../../ui";

const TABS = [
  { label: "Jobs and cards", path: "/jobs" },
  { label: "GPU-hours", path: "/jobs/hours" },
];

/** The heading of the pages about a whole workspace. */
export function JobsFrame(props: { range: string; children: ComponentChildren }) {
  const { path: here, params } = useLocation();
  return (
    <Page title="Jobs" actions={<RangePicker fallback={props.range} />}>
      <Tabs
        tabs={TABS.map(({ label, path }) => ({
          label,
          href: href(path, rangeParams(params)),
          current: path === here,
        }))}
      />
      {props.children}
    </Page>
  );
}
