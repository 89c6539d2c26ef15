// What the pages of contacts, contact groups and routes share.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { rpc } from "../../api/client";
import { useLoadOnce, type Load } from "../../load";
import { href, useParam } from "../../router";
import { Badge, Button, Dialog, Empty, Loaded, Note, Tabs } from "../../ui";
import {
  getDefinition,
  listDefinitions,
  type Definition,
  type DefinitionHead,
  type Kind,
} from "../api";
import { DefinitionNotes, FileBadge } from "../definitions";
import { channelName } from "../words";
import { SetupHelp } from "./setup-help";

export function ContactTabs({ current }: { current: string }) {
  const tabs = { Contacts: "/contacts", Groups: "/contacts/groups", Routes: "/contacts/routes" };
  return (
    <Tabs
      tabs={Object.entries(tabs).map(([label, path]) => ({
        label,
        href: href(path),
        current: label === current,
      }))}
    />
  );
}

/** Its name, which leads to `editPath` unless it is read-only. */
export function NameLine({
  of,
  disabled,
  editPath,
}: {
  of: DefinitionHead;
  disabled: boolean | undefined;
  editPath: string;
}) {
  return (
    <div class="row">
      {of.file ? (
        <strong>{of.name}</strong>
      ) : (
        <a class="alert-name" href={href(editPath, { name: of.name })}>
          {of.name}
        </a>
      )}
      {disabled && <Badge>disabled</Badge>}
      <FileBadge file={of.file} />
    </div>
  );
}

/** The definition that the parameter `name` names; null without that, for a new one. */
export function useEdited<K extends Kind>(kind: K): [string, Load<Definition<K> | null>] {
  const [name] = useParam("name");
  return [
    name,
    useLoadOnce(async (signal) => (name ? getDefinition(kind, name, signal) : null), [kind, name]),
  ];
}

/** The form is made anew for each version. */
export function Editable({
  stored,
  children,
}: {
  stored: DefinitionHead | null;
  children: ComponentChildren;
}) {
  if (stored?.file) return <Note>This is defined in {stored.file}, so it is read-only here.</Note>;
  return (
    <div key={`${stored?.name}/${stored?.version}`} class="stack narrow">
      {stored && <DefinitionNotes of={stored} />}
      {children}
    </div>
  );
}

interface TestResult {
  contact: string;
  channel: string;
  address: string;
  delivered: boolean;
  answer: string;
}

interface Tested {
  name: string;
  contacts: readonly string[];
  /** A group's test goes to those whom its alerts would go to. */
  isGroup?: boolean;
}

/** One contact after another, as the server sends few tests at once. */
async function sendTests({ contacts, isGroup }: Tested, signal: AbortSignal) {
  const disabled = (await listDefinitions("contact", signal))
    .filter(({ name, contact }) => contact.disabled && contacts.includes(name))
    .map(({ name }) => name);
  const all: TestResult[] = [];
  for (const contact of contacts) {
    if (isGroup && disabled.includes(contact)) continue;
    const { results } = await rpc<{ results: TestResult[] }>(
      "AlertService/TestContact",
      { contact },
      signal,
    );
    all.push(...results.map((result) => ({ ...result, contact })));
  }
  return { results: all, disabled };
}

export function TestDialog({ onClose, ...tested }: Tested & { onClose: () => void }) {
  const load = useLoadOnce((signal) => sendTests(tested, signal), []);
  return (
    <Dialog title={`Test notice for ${tested.name}`} onClose={onClose}>
      <Loaded from={load}>
        {({ results, disabled }) => (
          <div class="rows">
            {disabled.map((contact) => (
              <Note key={contact} tone="warning">
                <strong>{contact} is disabled</strong>, and is told of no alert.
                {tested.isGroup && " The test left them out too."}
              </Note>
            ))}
            {results.length + disabled.length === 0 && (
              <Empty title="There is no channel to send it on" />
            )}
            {results.map(({ contact, channel, address, delivered, answer }, index) => (
              <Note key={index} tone={delivered ? "ok" : "critical"}>
                <strong>
                  {delivered ? "Delivered" : "Not delivered"} to {contact} by {channelName(channel)}
                </strong>
                <div class="small prose">{[address, answer].filter(Boolean).join(" · ")}</div>
              </Note>
            ))}
            <SetupHelp contacts={tested.contacts} results={results} />
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

export function TestButton(tested: Tested) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button needs="alerting" small icon="send" onClick={() => setOpen(true)}>
        Send a test
      </Button>
      {open && <TestDialog {...tested} onClose={() => setOpen(false)} />}
    </>
  );
}
