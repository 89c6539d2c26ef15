import { viewerZone } from "../../format/zones";
import { useLoad } from "../../load";
import { href } from "../../router";
import { Badge, Card, Empty, LinkButton, Loaded, Page } from "../../ui";
import { OverrideButton } from "./overrides";
import { GapWarnings, NowAndNext, ShiftBar } from "./parts";
import { listShifts, type RotaShifts } from "./shifts";

function RotaCard({ of }: { of: RotaShifts }) {
  const actions = (
    <>
      {!of.disabled && <OverrideButton small rota={of.rota} />}
      <LinkButton small href={href("/rotas/show", { name: of.rota })}>
        Shifts and calendar
      </LinkButton>
    </>
  );
  return (
    <Card title={of.rota} actions={actions}>
      {of.disabled ? (
        <Badge>disabled, so no one is on call</Badge>
      ) : (
        <div class="stack">
          <GapWarnings shifts={of.shifts} />
          <NowAndNext of={of} />
          <ShiftBar shifts={of.shifts} />
        </div>
      )}
    </Card>
  );
}

export function RotasPage() {
  const load = useLoad((signal) => listShifts("", signal), []);
  const create = (
    <LinkButton needs="alerting" kind="primary" icon="plus" href={href("/rotas/edit")}>
      New rota
    </LinkButton>
  );
  return (
    <Page title="On call" subtitle={`Times are in your zone, ${viewerZone}.`} actions={create}>
      <Loaded from={load}>
        {(rotas) => (
          <div class="stack">
            {rotas.length === 0 && (
              <Card>
                <Empty icon="clock" title="No rotas yet">
                  In a rota, contacts take turns by day or week. A rule that names it tells whoever
                  is on call.
                </Empty>
              </Card>
            )}
            {rotas.map((rota) => (
              <RotaCard key={rota.rota} of={rota} />
            ))}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
