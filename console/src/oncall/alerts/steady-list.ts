// Keeps the rows of the list of alerts where they are while someone is pressing its buttons.
import { useEffect, useState } from "preact/hooks";
import type { AlertList } from "../api";

const HOLD_MS = 4000;

/**
 * For a while after `hold`, the rows stay in their places and show their latest state. One that has
 * left the list meanwhile is in `gone`. A change of `view`, such as a filter, ends the hold.
 */
export function useSteadyList(latest: AlertList | undefined, view: string) {
  const [held, setHeld] = useState<{ list: AlertList; view: string }>();
  useEffect(() => {
    const timer = setTimeout(() => setHeld(undefined), HOLD_MS);
    return () => clearTimeout(timer);
  }, [held]);
  const before = held?.view === view ? held.list : undefined;
  const hold = () => {
    const list = before ?? latest;
    if (list) setHeld({ list, view });
  };
  const now = new Map(latest?.alerts.map((alert) => [alert.id, alert]));
  const list = before
    ? { ...before, alerts: before.alerts.map((alert) => now.get(alert.id) ?? alert) }
    : latest;
  const gone = new Set(before?.alerts.filter(({ id }) => !now.has(id)).map(({ id }) => id));
  return { list, before, gone, hold };
}
