import { rpc } from "../api/client";
import { listWorkspaces } from "../api/server";
import { leave } from "../access/company-sign-in";
import { ALL_WORKSPACES, identity, may, workspacesFor } from "../api/session";
import { parseDuration } from "../format/time";
import { viewerZone } from "../format/zones";
import { mayDropEdits } from "../leave";
import { formatValue } from "../format/values";
import { useLoad } from "../load";
import { rangeParams } from "../range";
import { useMetronome } from "../refresh";
import {
  DEFAULT_WORKSPACE,
  currentWorkspace,
  href,
  navigate,
  useLocation,
  useParam,
  type Params,
} from "../router";
import { toggleTheme, useTheme } from "../theme";
import { Badge, Button, Field, Icon, Select } from "../ui";
import { SECTIONS, sectionOf, type Section } from "./sections";

function WorkspacePicker({ sectionPath, range }: { sectionPath: string; range: Params }) {
  const workspaces = useLoad(listWorkspaces, []);
  // The server lists none that is still empty.
  const granted = workspacesFor("read").filter((name) => name !== ALL_WORKSPACES);
  const names = [...new Set([...(workspaces.data ?? []), ...granted])].sort();
  const choose = (name: string) =>
    navigate(sectionPath, { ...range, workspace: name === DEFAULT_WORKSPACE ? undefined : name });
  return (
    <Field label="Workspace">
      <Select value={currentWorkspace()} onValue={choose} options={names} />
    </Field>
  );
}

const REFRESH_OPTIONS = [
  ...["2s", "10s", "1m"].map((value) => ({ value, label: `Live: ${value}` })),
  { value: "off", label: "Paused" },
];

function RefreshPicker() {
  const [every, setEvery] = useParam("refresh", "10s");
  const intervalMs = parseDuration(every);
  useMetronome(
    intervalMs === undefined ? undefined : Math.min(Math.max(intervalMs, 1000), 86_400_000),
  );
  return <Select aria-label="Refresh" value={every} onValue={setEvery} options={REFRESH_OPTIONS} />;
}

function FiringCount() {
  const request = { states: ["firing"], page_size: 1 };
  const { data } = useLoad(
    (signal) => rpc<{ total: number }>("AlertService/ListAlerts", request, signal),
    [currentWorkspace()],
  );
  if (!data?.total) return null;
  return (
    <Badge tone="critical" title="Firing">
      {formatValue(data.total)}
    </Badge>
  );
}

/** A person's is "Name <address>", or only "<address>". */
function shortName(name: string): string {
  const [, own, address] = /^(.*?) ?<(.*)>$/.exec(name) ?? [];
  return own || address || name;
}

function Account() {
  const name = identity()?.name;
  if (!name) return null;
  return (
    <div class="account">
      <span class="spacer" title={`Signed in as ${name}`}>
        {shortName(name)}
      </span>
      <Button small kind="quiet" icon="leave" onClick={() => mayDropEdits() && void leave()}>
        Sign out
      </Button>
    </div>
  );
}

interface SidebarProps {
  sections: readonly Section[];
  onFollow: () => void;
  onHelp: () => void;
}

export function Sidebar(props: SidebarProps) {
  const { path, params } = useLocation();
  const current = sectionOf(path);
  const range = current?.charts ? rangeParams(params) : {};
  const dark = useTheme() === "dark";
  const item = (section: Section) => (
    <a
      key={section.path}
      href={href(section.path, section.charts ? range : {})}
      onClick={props.onFollow}
      aria-current={section === current ? "page" : undefined}
    >
      <Icon name={section.icon} />
      <span class="spacer">{section.label}</span>
      {section.path === "/alerts" && may("read") && <FiringCount />}
    </a>
  );
  return (
    <div class="sidebar-body" id="menu">
      <WorkspacePicker sectionPath={current?.path ?? "/"} range={range} />
      <nav aria-label="Main">
        {SECTIONS.map((group) => (
          <div>{group.filter((section) => props.sections.includes(section)).map(item)}</div>
        ))}
      </nav>
      <Account />
      <div class="sidebar-foot">
        <RefreshPicker />
        <Button
          kind="quiet"
          icon={dark ? "sun" : "moon"}
          title={dark ? "Light theme" : "Dark theme"}
          onClick={toggleTheme}
        />
        <Button kind="quiet" icon="keyboard" title="Keyboard shortcuts" onClick={props.onHelp} />
        <span class="muted small">Times are in {viewerZone}</span>
      </div>
    </div>
  );
}
