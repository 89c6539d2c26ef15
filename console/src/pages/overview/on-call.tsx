import { useLoad } from "../../load";
import { OnCallName } from "../../oncall/rotas/parts";
import { listShifts, shiftTime, type RotaShifts } from "../../oncall/rotas/shifts";
import { href } from "../../router";
import { Badge, Card, Loaded } from "../../ui";

function RotaLine({ of: { rota, now, next, shifts } }: { of: RotaShifts }) {
  const gap = shifts.find((shift) => shift.unwanted_gap);
  return (
    <a class="line" href={href("/rotas/show", { name: rota })}>
      <Badge>{rota}</Badge>
      <span class="line-text">
        <OnCallName shift={now} />
        {next && (
          <span class="muted small">
            Next: {next.contact}, from {shiftTime(next.start_ms)}
          </span>
        )}
        {gap && !now.unwanted_gap && (
          <span class="problem small">No one from {shiftTime(gap.start_ms)}</span>
        )}
      </span>
    </a>
  );
}

/** Nothing in a workspace without rotas. */
export function OnCallCard() {
  const load = useLoad((signal) => listShifts("", signal), []);
  const rotas = load.data?.filter((rota) => !rota.disabled) ?? [];
  if (rotas.length === 0) return null;
  return (
    <Card title="On call" flush actions={<a href={href("/rotas")}>All rotas</a>}>
      <Loaded from={load}>
        {() => (
          <ul class="lines">
            {rotas.map((rota) => (
              <li key={rota.rota}>
                <RotaLine of={rota} />
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
