// Who changed what.
import { useEffect, useRef, useState } from "preact/hooks";
import { rpc, type Int64 } from "../api/client";
import { useDebounced, useLoad } from "../load";
import { Pager, setFilters } from "../oncall/filters";
import { parseMatchers } from "../oncall/matchers";
import { sentenceCase } from "../oncall/words";
import { href, useParam } from "../router";
import {
  Button,
  Card,
  CodeBlock,
  Dialog,
  Empty,
  Loaded,
  Page,
  SearchInput,
  Select,
  Table,
  Time,
  type Column,
} from "../ui";
import { diffLines } from "./line-diff";

interface Change {
  time_ms: Int64;
  who: string;
  action: string;
  kind: string;
  name: string;
  body: string;
  before: string;
  subject: string;
}

const KINDS = [
  { value: "", label: "Any kind" },
  ...[
    "rule_group",
    "rule_template",
    "template_use",
    "contact",
    "contact_group",
    "rota",
    "rota_override",
    "calendar",
    "routing",
    "silence",
    "alert",
    "token",
  ].map((value) => ({ value, label: sentenceCase(value) })),
];

const past = (verb: string) =>
  sentenceCase(verb === "reset" ? verb : verb.endsWith("e") ? `${verb}d` : `${verb}ed`);
const deed = ({ action, kind }: Change) =>
  kind === "alert" && action === "update"
    ? "Changed the note of"
    : `${past(action)} ${kind.replaceAll("_", " ")}`;

/** Silences and alerts have only an id for a name. */
const hasName = ({ kind }: Change) => kind !== "silence" && kind !== "alert";

function nameOf(change: Change): string {
  if (hasName(change)) return change.name;
  const alertName = parseMatchers(change.subject)?.find(
    ({ name, op }) => name === "alertname" && op === "=",
  )?.value;
  return alertName ?? "";
}

function What({ change }: { change: Change }) {
  const { kind, name, subject } = change;
  const words = (
    <>
      {deed(change)} <strong>{nameOf(change)}</strong>
    </>
  );
  const at = kind === "alert" ? change.time_ms : undefined;
  return (
    <div class="cell">
      {hasName(change) ? (
        <span>{words}</span>
      ) : (
        <a href={href(`/${kind}s/${encodeURIComponent(name)}`, { at })}>{words}</a>
      )}
      <span class="muted small clamped">{subject}</span>
    </div>
  );
}

function Details({ change: { action, before, body } }: { change: Change }) {
  const block = useRef<HTMLPreElement>(null);
  useEffect(() => {
    block.current?.querySelector("del, ins")?.scrollIntoView({ block: "center" });
  }, []);
  if (!before) {
    return (
      <div class="stack">
        <p class="muted">{action === "delete" ? "What it was:" : "What it became:"}</p>
        <CodeBlock text={body} />
      </div>
    );
  }
  return (
    <div class="stack">
      <p class="muted">Before (−) and after (+):</p>
      <pre class="diff" ref={block}>
        {diffLines(before, body).map(({ sign, text }, index) => {
          const Line = ({ "-": "del", "+": "ins", " ": "span" } as const)[sign];
          return <Line key={index}>{`${sign} ${text}`}</Line>;
        })}
      </pre>
    </div>
  );
}

const columns = (show: (change: Change) => void): Column<Change>[] => [
  { title: "When", cell: (change) => <Time ms={change.time_ms} /> },
  { title: "Who", cell: ({ who }) => who || <span class="muted">not signed in</span> },
  {
    title: "What",
    cell: (change) => <What change={change} />,
  },
  {
    title: "",
    numeric: true,
    cell: (change) =>
      change.body && (
        <Button small kind="quiet" icon="enlarge" title="Details" onClick={() => show(change)} />
      ),
  },
];

export function ChangesPage() {
  const [kind] = useParam("kind");
  const [who] = useParam("who");
  const [name] = useParam("name");
  const [page_token] = useParam("page");
  const [shown, show] = useState<Change>();
  const filter = { kind, who: useDebounced(who.trim()), search: useDebounced(name.trim()) };
  const load = useLoad(
    (signal) =>
      rpc<{ changes: Change[]; next_page_token: string }>(
        "AccessService/ListChanges",
        { ...filter, page_token },
        signal,
      ),
    [kind, filter.who, filter.search, page_token],
    { live: !page_token },
  );
  return (
    <Page title="Changes" subtitle="Made through the console, the command line or the API">
      <div class="row filters">
        <Select
          aria-label="Kind"
          value={kind}
          onValue={(kind) => setFilters({ kind })}
          options={KINDS}
        />
        <SearchInput
          label="Name, rule or label"
          value={name}
          onValue={(name) => setFilters({ name })}
        />
        <SearchInput label="Who" value={who} onValue={(who) => setFilters({ who })} />
      </div>
      <Loaded from={load}>
        {({ changes, next_page_token }) => (
          <Card flush>
            {changes.length > 0 ? (
              <Table
                stacked
                label="Changes"
                rows={changes}
                rowKey={(change) => String(changes.indexOf(change))}
                columns={columns(show)}
              />
            ) : (
              <Empty
                icon="edit"
                title={kind || who || name ? "No change matches" : "Nothing was changed yet"}
              >
                {next_page_token && "The next page searches further back."}
              </Empty>
            )}
            <Pager next={next_page_token} summary="The newest first" />
          </Card>
        )}
      </Loaded>
      {shown && (
        <Dialog wide title={`${deed(shown)} ${nameOf(shown)}`} onClose={() => show(undefined)}>
          <Details change={shown} />
        </Dialog>
      )}
    </Page>
  );
}
