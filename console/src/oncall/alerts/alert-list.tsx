import type { Labels } from "../../api/client";
import { href } from "../../router";
import { Badge, Button, levelTone, LinkButton, Time } from "../../ui";
import type { Alert } from "../api";
import { matchersOfAlert } from "../matchers";
import { AcknowledgeButton } from "./acknowledge";
import { KeyLabels } from "./key-labels";

export const alertName = (labels: Labels): string => labels.alertname ?? "Alert without a name";

export function summaryOf({ annotations }: Alert): string | undefined {
  return annotations.summary ?? annotations.message ?? annotations.description;
}

export function silenceHref({ id, labels }: Alert): string {
  return href("/silences/new", { match: matchersOfAlert(labels), alert: id });
}

export function AlertBadges({ alert }: { alert: Alert }) {
  const { standing, acknowledgement } = alert;
  const by = standing === "acknowledged" && acknowledgement?.by ? ` by ${acknowledgement.by}` : "";
  return (
    <>
      <Badge tone={levelTone(alert.level)}>{alert.level}</Badge>
      {standing !== "open" && <Badge>{standing + by}</Badge>}
      {standing === "open" && alert.reaches_no_one && <Badge>reaches no one</Badge>}
    </>
  );
}

function RowButtons({ alert, onChanged }: { alert: Alert; onChanged: () => void }) {
  return (
    <div class="row alert-buttons">
      {alert.standing === "open" && <AcknowledgeButton small ids={[alert.id]} onDone={onChanged} />}
      {alert.standing === "acknowledged" && (
        // It holds the place, or a second tap would land on Silence.
        <Button needs="alerting" small disabled>
          Acknowledged
        </Button>
      )}
      {alert.standing !== "silenced" && (
        <LinkButton needs="alerting" small href={silenceHref(alert)}>
          Silence
        </LinkButton>
      )}
    </div>
  );
}

interface Props {
  alerts: readonly Alert[];
  /** Without it, the list has no buttons. */
  onChanged?: () => void;
  onPickLabel?: (name: string, value: string) => void;
  /** By id, if `alerts` may be older. A row's buttons follow this; one that it lacks is greyed. */
  current?: ReadonlyMap<string, Alert>;
}

export function AlertRows({ alerts, onChanged, onPickLabel, current }: Props) {
  return (
    <ul class="alert-rows" aria-label="Alerts">
      {alerts.map((alert) => (
        <li
          key={alert.id}
          inert={current?.has(alert.id) === false}
          class={`tone-${alert.standing === "open" ? levelTone(alert.level) : "neutral"}`}
        >
          <div class="alert-text">
            <div class="row">
              <a class="alert-name" href={href(`/alerts/${alert.id}`)}>
                {alertName(alert.labels)}
              </a>
              <AlertBadges alert={alert} />
              <span class="muted small">
                <Time ago ms={alert.starts_at_ms} />
              </span>
            </div>
            {summaryOf(alert) && <p class="clamped">{summaryOf(alert)}</p>}
            <KeyLabels labels={alert.labels} among={alerts} onPick={onPickLabel} />
          </div>
          {onChanged && (
            <RowButtons alert={current?.get(alert.id) ?? alert} onChanged={onChanged} />
          )}
        </li>
      ))}
    </ul>
  );
}
