// Keeps the rows of the list of alerts where they are while someone is pressing its buttons.
import { useEffect, useRef, useState } from "preact/hooks";
import type { AlertList } from "../api";

const HOLD_MS = 4000;

/**
 * For a while after `hold`, `list` stays as it was, and `current` has the alerts that belong in it
 * by now. A change of `view`, such as a filter, ends the hold.
 */
export function useSteadyList(latest: AlertList | undefined, view: string) {
  const [held, setHeld] = useState<{ list: AlertList; view: string }>();
  useEffect(() => {
    const timer = setTimeout(() => setHeld(undefined), HOLD_MS);
    return () => clearTimeout(timer);
  }, [held]);
  const list = held?.view === view ? held.list : latest;
  // An action may end long after the rendering in which it began.
  const shown = useRef(held);
  shown.current = list && { list, view };
  return {
    list,
    current: new Map(latest?.alerts.map((alert) => [alert.id, alert])),
    hold: () => setHeld(shown.current),
  };
}
