import { useState } from "preact/hooks";
import { viewerZone } from "../../format/zones";
import { useLoad } from "../../load";
import { href, useParam } from "../../router";
import { Button, Card, Empty, LinkButton, Loaded, Note, Page, Table, type Column } from "../../ui";
import { getDefinition, listDefinitions, unlessMissing, type Definition } from "../api";
import { DefinitionActions, DefinitionNotes, Facts, FileBadge } from "../definitions";
import { describeWindows } from "../weekly";
import { CalendarButton } from "./calendar";
import { OverrideButton, OverridesCard } from "./overrides";
import { GapWarnings, NowAndNext, OnCallName, ShiftBar } from "./parts";
import { listShifts, listWholeShifts, shiftCause, shiftSpan, type Shift } from "./shifts";

async function loadRota(name: string, signal: AbortSignal) {
  const [stored, rotas, overrides] = await Promise.all([
    unlessMissing(getDefinition("rota", name, signal)),
    unlessMissing(listShifts(name, signal)),
    listDefinitions("rota_override", signal),
  ]);
  return { stored, coming: rotas?.[0], overrides };
}

function ShiftsCard({ rota }: { rota: string }) {
  const [page, setPage] = useState(0);
  const load = useLoad((signal) => listWholeShifts(rota, page, signal), [rota, page]);
  const columns: Column<Shift>[] = [
    { title: "On call", cell: (shift) => <OnCallName shift={shift} /> },
    { title: "When", cell: shiftSpan },
    { title: "By", cell: (shift) => <span class="muted">{shiftCause(shift)}</span> },
    { title: "", cell: (shift) => page >= 0 && <OverrideButton small rota={rota} shift={shift} /> },
  ];
  const paging = (
    <>
      <Button small icon="left" title="Earlier" onClick={() => setPage(page - 1)} />
      <Button small disabled={page === 0} onClick={() => setPage(0)}>
        Now
      </Button>
      <Button small icon="right" title="Later" onClick={() => setPage(page + 1)} />
    </>
  );
  return (
    <Card title="Shifts" flush actions={paging}>
      <Loaded from={load}>
        {(shifts) => (
          <Table
            stacked
            label="Shifts"
            pageSize={20}
            rows={shifts}
            rowKey={(shift) => String(shift.start_ms)}
            columns={columns}
          />
        )}
      </Loaded>
    </Card>
  );
}

function SettingsCard({
  stored,
  onChanged,
}: {
  stored: Definition<"rota">;
  onChanged: () => void;
}) {
  const { name, disabled, zone = "UTC", layers, escalate, fallback } = stored.rota;
  const actions = (
    <>
      <FileBadge file={stored.file} />
      {!stored.file && (
        <LinkButton needs="alerting" small href={href("/rotas/edit", { name })}>
          Edit
        </LinkButton>
      )}
      <DefinitionActions
        of={stored}
        disabled={disabled}
        onChanged={onChanged}
        consequence="Its contacts stay."
      />
    </>
  );
  const described = layers.map(({ name, contacts, turn = "1w", start, end, hours }, index) => (
    <div key={index}>
      {name ?? `layer ${index + 1}`}: {contacts.join(", ")}{" "}
      <span class="muted">
        in turns of {turn} from {start.replace("T", " ")}
        {end && ` until ${end.replace("T", " ")}`}
        {hours?.length ? `; ${describeWindows(hours.map((window) => ({ zone, ...window })))}` : ""}
      </span>
    </div>
  ));
  return (
    <Card title="Settings" actions={actions}>
      <Facts
        facts={{
          Zone: zone,
          Layers: described,
          Escalates: escalate && `to ${escalate.to} after ${escalate.after}`,
          "Falls back": fallback && `to ${fallback.to}`,
        }}
      />
    </Card>
  );
}

export function RotaPage() {
  const [name] = useParam("name");
  const load = useLoad((signal) => loadRota(name, signal), [name]);
  const { stored: definition, coming: rota } = load.data ?? {};
  const contacts = [
    ...(definition?.rota.layers.flatMap((layer) => layer.contacts) ?? []),
    ...(rota?.overrides.map((override) => override.contact) ?? []),
  ];
  return (
    <Page
      title={name}
      subtitle={`Shifts are shown in your zone, ${viewerZone}.`}
      crumbs={[{ label: "On call", href: href("/rotas") }]}
      actions={
        rota && (
          <>
            <CalendarButton rota={name} contacts={[...new Set(contacts)]} />
            <OverrideButton rota={name} />
          </>
        )
      }
    >
      <Loaded from={load}>
        {({ stored, coming, overrides }) =>
          stored ? (
            <div class="stack">
              <DefinitionNotes of={stored} />
              {coming?.disabled && <Note tone="warning">It is disabled: no one is on call.</Note>}
              {coming && (
                <>
                  <GapWarnings shifts={coming.shifts} />
                  <Card>
                    <div class="stack">
                      <NowAndNext of={coming} />
                      <ShiftBar shifts={coming.shifts} />
                    </div>
                  </Card>
                  <OverridesCard of={coming} stored={overrides} />
                  <ShiftsCard rota={name} />
                </>
              )}
              <SettingsCard stored={stored} onChanged={load.reload} />
            </div>
          ) : (
            <Empty title="There is no such rota" />
          )
        }
      </Loaded>
    </Page>
  );
}
