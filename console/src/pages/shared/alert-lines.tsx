// Firing alerts in brief, each leading to its page.
import { rpc } from "../../api/client";
import { seriesName } from "../../format/labels";
import { formatCount } from "../../format/values";
import { useLoad } from "../../load";
import type { Alert, AlertList } from "../../oncall/api";
import { href } from "../../router";
import { Badge, Card, ErrorNote, Time, levelTone, type Tone } from "../../ui";

/** The most urgent `count`, with the totals of all. */
export function listFiring(matchers: readonly string[], count: number, signal: AbortSignal) {
  const request = { matchers, states: ["firing"], by_urgency: true, page_size: count };
  return rpc<AlertList>("AlertService/ListAlerts", request, signal);
}

/** An alert that someone has dealt with no longer asks for attention. */
export const alertTone = (alert: Alert): Tone =>
  alert.standing === "open" ? levelTone(alert.level) : "neutral";

function AlertLine({ alert }: { alert: Alert }) {
  const { alertname = "Unnamed alert", ...labels } = alert.labels;
  delete labels.severity;
  return (
    <a class="line alert-line" href={href(`/alerts/${alert.id}`)}>
      <Badge tone={alertTone(alert)}>{alert.level}</Badge>
      <span>
        <strong>{alertname}</strong>
        {alert.standing !== "open" && <span class="muted"> · {alert.standing}</span>}
        {alert.reaches_no_one && <span class="toned tone-warning"> · reaches no one</span>}
      </span>
      <span class="muted small">
        <Time ms={alert.starts_at_ms} ago />
      </span>
      <span class="muted alert-line-summary">
        {alert.annotations.summary ?? (Object.keys(labels).length > 0 && seriesName(labels))}
      </span>
    </a>
  );
}

export function AlertLines({ alerts }: { alerts: readonly Alert[] }) {
  return (
    <ul class="lines">
      {alerts.map((alert) => (
        <li key={alert.id}>
          <AlertLine alert={alert} />
        </li>
      ))}
    </ul>
  );
}

/** Nothing unless an alert with these labels fires. */
export function FiringHere({ matchers }: { matchers: readonly string[] }) {
  const { data, error, reload } = useLoad((signal) => listFiring(matchers, 4, signal), matchers);
  if (!data?.total) return <ErrorNote error={error && `Alerts: ${error}`} retry={reload} />;
  const all = (
    <a href={href("/alerts", { match: matchers.join(", ") })}>All {formatCount(data.total)}</a>
  );
  return (
    <Card title="Firing now" flush actions={data.total > data.alerts.length && all}>
      <AlertLines alerts={data.alerts} />
    </Card>
  );
}
