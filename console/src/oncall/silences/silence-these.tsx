import { sharedLabels } from "../../format/labels";
import { navigate } from "../../router";
import { listAll, type Alert } from "../api";
import { ActionButton } from "../forms/actions";
import { formatMatcher, formatMatchers } from "../matchers";
import { cover } from "./cover";

/** Opens the form of a silence for exactly these alerts. */
export function SilenceTheseButton({ alerts }: { alerts: readonly Alert[] }) {
  const open = async () => {
    const labels = alerts.map((alert) => alert.labels);
    const matchers = Object.entries(sharedLabels(labels)).map(([name, value]) =>
      formatMatcher({ name, op: "=", value }),
    );
    const alike = await listAll<Alert>("AlertService/ListAlerts", "alerts", { matchers });
    const ids = new Set(alerts.map((alert) => alert.id));
    const others = alike.filter((alert) => !ids.has(alert.id)).map((alert) => alert.labels);
    navigate("/silences/new", {
      match: cover(labels, others).map(formatMatchers),
      listed: String(alerts.length),
    });
  };
  const label = alerts.length === 1 ? "Silence this" : `Silence these ${alerts.length}`;
  return <ActionButton label={label} action={open} />;
}
