// The frame around every page.
import {
  useCallback,
  useErrorBoundary,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "preact/hooks";
import { ExpirySoonWarning } from "../access/lock-out";
import { messageOf } from "../api/client";
import { isDemo, isShadow } from "../api/server";
import { leave } from "../access/company-sign-in";
import { may, workspacesFor } from "../api/session";
import { parseDuration } from "../format/time";
import { useLoad, useLoadOnce } from "../load";
import {
  DEFAULT_WORKSPACE,
  currentWorkspace,
  href,
  matchRoute,
  useLocation,
  useParam,
  type Route,
} from "../router";
import { Badge, Button, Empty, ErrorNote, LinkButton, Note, StaleNote, Toasts } from "../ui";
import { SECTIONS } from "./sections";
import "./shell.css";
import { ShortcutHelp, useShortcuts } from "./shortcuts";
import { Sidebar } from "./sidebar";

function CurrentPage({ routes }: { routes: readonly Route[] }) {
  const match = matchRoute(routes, useLocation().path);
  const [failure, retry] = useErrorBoundary((error) => console.error(error)) as [
    unknown,
    () => void,
  ];
  const title = match?.route.title ?? "Not found";
  useLayoutEffect(() => {
    document.title = `${title} · Tocsin`;
  }, [title]);
  if (failure) return <ErrorNote error={`This page failed: ${messageOf(failure)}`} retry={retry} />;
  if (match) return <match.route.page args={match.args} />;
  return (
    <Empty
      icon="search"
      title="There is no such page"
      action={<LinkButton href={href("/")}>Go to the overview</LinkButton>}
    />
  );
}

function Unreadable() {
  return (
    <Empty
      icon="key"
      title={`You may not read the workspace ${currentWorkspace()}`}
      action={
        <>
          {workspacesFor("read").map((workspace) => (
            <LinkButton key={workspace} href={href("/", { workspace })}>
              Go to {workspace}
            </LinkButton>
          ))}
          <Button onClick={() => void leave()}>Sign in as someone else</Button>
        </>
      }
    />
  );
}

/** A shared link may bring the pause along, and a phone hides its switch. */
function PausedNote() {
  const [every, setEvery] = useParam("refresh", "10s");
  if (parseDuration(every) !== undefined) return null;
  return (
    <div class="paused-note">
      <Note>
        <div class="row">
          <span class="spacer">Paused: this page does not follow the server.</span>
          <Button small onClick={() => setEvery("10s")}>
            Go live
          </Button>
        </div>
      </Note>
    </div>
  );
}

export function Shell({ routes }: { routes: readonly Route[] }) {
  const { path } = useLocation();
  const workspace = currentWorkspace();
  const demo = useLoadOnce(isDemo, []).data ?? false;
  const shadow = useLoad(async (signal) => may("read") && (await isShadow(signal)), [workspace], {
    everyMs: 60_000,
  }).data;
  const sections = useMemo(
    () =>
      SECTIONS.flat().filter(
        ({ demoOnly, needs }) => (demo || !demoOnly) && (!needs || may(needs, workspace)),
      ),
    [demo, workspace],
  );
  const [menuOpen, setMenuOpen] = useState(false);
  const [helpOpen, setHelpOpen] = useState(false);
  const showHelp = useCallback(() => setHelpOpen(true), []);
  useShortcuts(sections, showHelp);

  // As after loading a page: at the top, with the keyboard at the start of the content.
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    setMenuOpen(false);
    scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement))
      main.current?.focus({ preventScroll: true });
  }, [path, workspace]);

  return (
    <div class="shell">
      <aside class={menuOpen ? "sidebar open" : "sidebar"}>
        <div class="sidebar-head">
          <a class="brand" href={href("/")}>
            <img src="assets/icon.svg" alt="" width="24" height="24" />
            Tocsin
          </a>
          {demo && (
            <Badge tone="info" title="All data here is made up">
              Simulated
            </Badge>
          )}
          {shadow && (
            <Badge tone="warning" title="Notices are only recorded. No one is told.">
              Shadow
            </Badge>
          )}
          <span class="menu-toggle">
            {workspace !== DEFAULT_WORKSPACE && <span class="label">{workspace}</span>}
            <Button
              kind="quiet"
              icon={menuOpen ? "close" : "menu"}
              title="Menu"
              aria-controls="menu"
              aria-expanded={menuOpen}
              onClick={() => setMenuOpen(!menuOpen)}
            />
          </span>
        </div>
        <Sidebar sections={sections} onFollow={() => setMenuOpen(false)} onHelp={showHelp} />
      </aside>
      <main ref={main} tabIndex={-1}>
        <StaleNote />
        <PausedNote />
        {path !== "/tokens" && <ExpirySoonWarning />}
        {may("read") ? (
          <CurrentPage key={`${workspace} ${path}`} routes={routes} />
        ) : (
          <Unreadable />
        )}
      </main>
      {helpOpen && <ShortcutHelp sections={sections} onClose={() => setHelpOpen(false)} />}
      <Toasts />
    </div>
  );
}
