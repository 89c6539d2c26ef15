// The workspace's route tree, for the alerts whose rules name no contact group.
import { useState } from "preact/hooks";
import type { Save } from "../../api/saving";
import { useLoadOnce } from "../../load";
import { Badge, Button, Card, Empty, Loaded, Note, Page } from "../../ui";
import {
  listDefinitions,
  listRecipients,
  saveDefinition,
  type Definition,
  type Routing,
} from "../api";
import { ContactTabs } from "../contacts/parts";
import { DefinitionActions, DefinitionNotes, FileBadge } from "../definitions";
import { canonical, textOf } from "../forms/edit";
import { EditForm } from "../forms/edit-form";
import { done } from "../forms/save";
import { undoOf } from "../undo";
import { SHARED_ROUTING } from "./repeats";
import { RouteTree } from "./route-tree";
import { InhibitionList, TimeList } from "./routing-lists";

interface ViewProps {
  routing: Routing;
  groups: string[];
  actions?: preact.ComponentChildren;
  onChange?: (change: Routing) => void;
}

function RoutingView({ routing, groups, actions, onChange }: ViewProps) {
  const times = [...(routing.time_intervals ?? []), ...(routing.mute_time_intervals ?? [])];
  const receivers = [
    ...new Set([...groups, ...(routing.receivers ?? []).map((receiver) => textOf(receiver.name))]),
  ];
  const choices = { receivers, intervals: times.map((time) => textOf(time.name)) };
  return (
    <>
      <Card title="Route tree" actions={actions}>
        <div class="rows">
          <p class="muted">
            An alert whose rule names no contact group starts at the top, and takes the first route
            below that it matches. The top route&apos;s waits hold for all rules.
          </p>
          <RouteTree
            root={routing.route ?? {}}
            choices={choices}
            onRoot={onChange && ((route) => onChange({ route }))}
          />
        </div>
      </Card>
      <div class="halves">
        <InhibitionList
          items={routing.inhibit_rules ?? []}
          onItems={onChange && ((inhibit_rules) => onChange({ inhibit_rules }))}
        />
        <TimeList
          items={times}
          onItems={
            onChange && ((time_intervals) => onChange({ time_intervals, mute_time_intervals: [] }))
          }
        />
      </div>
    </>
  );
}

function RoutingForm({
  initial,
  stored,
  groups,
  reload,
}: {
  initial: Routing;
  stored?: Definition<"routing">;
  groups: string[];
  reload: () => void;
}) {
  const [routing, setRouting] = useState(initial);
  const changed = !stored || canonical(routing) !== canonical(initial);
  const save: Save = async (saving) => {
    const saved = await saveDefinition("routing", routing, stored, saving);
    done("Saved the routes", undoOf(stored, saved, reload));
    reload();
  };
  const actions = stored && (
    <>
      {routing.disabled && <Badge>disabled</Badge>}
      <DefinitionActions
        of={stored}
        disabled={routing.disabled}
        onChanged={reload}
        consequence="The server's shared routes apply again, if it has any."
      />
    </>
  );
  return (
    <>
      {stored && <DefinitionNotes of={stored} />}
      <EditForm
        value={routing}
        save={save}
        reload={reload}
        saveLabel="Save the routes"
        extra={changed && <Badge tone="warning">not saved yet</Badge>}
      >
        <RoutingView
          routing={routing}
          groups={groups}
          actions={actions}
          onChange={(change) => setRouting({ ...routing, ...change })}
        />
      </EditForm>
    </>
  );
}

function Routes({
  all,
  groups,
  reload,
}: {
  all: Definition<"routing">[];
  groups: string[];
  reload: () => void;
}) {
  const [starting, setStarting] = useState(false);
  const stored = all.find((each) => !each.file);
  const filed =
    all.find((each) => each.file && each.name !== SHARED_ROUTING) ?? all.find((each) => each.file);
  if (stored)
    return <RoutingForm initial={stored.routing} stored={stored} groups={groups} reload={reload} />;
  if (starting) {
    return (
      <>
        <Note>
          Once saved, these routes take the place of the server&apos;s shared ones, with their waits
          and inhibitions, in this workspace.
          {Boolean(filed?.routing.receivers?.length) &&
            " The file's receivers cannot be copied: choose contact groups in their place."}
        </Note>
        <RoutingForm
          initial={{ ...filed?.routing, receivers: [] }}
          groups={groups}
          reload={reload}
        />
      </>
    );
  }
  const start = (
    <Button
      needs="alerting"
      small={filed !== undefined}
      kind="primary"
      onClick={() => setStarting(true)}
    >
      {filed ? "Edit a copy" : "Set up routes"}
    </Button>
  );
  if (filed)
    return (
      <RoutingView
        routing={filed.routing}
        groups={groups}
        actions={[<FileBadge file={filed.file} />, filed.name === SHARED_ROUTING && start]}
      />
    );
  return (
    <Card>
      <Empty icon="send" title="This workspace has no routes of its own" action={start}>
        Routes choose, by labels, who is told of alerts that are posted from outside or whose rule
        names no contact group.
      </Empty>
    </Card>
  );
}

export function RoutesPage() {
  const load = useLoadOnce(
    (signal) => Promise.all([listDefinitions("routing", signal), listRecipients(signal)]),
    [],
  );
  return (
    <Page title="Contacts">
      <ContactTabs current="Routes" />
      <Loaded from={load}>
        {([all, groups]) => (
          <Routes
            key={all.map((each) => each.version).join()}
            all={all}
            groups={groups}
            reload={load.reload}
          />
        )}
      </Loaded>
    </Page>
  );
}
