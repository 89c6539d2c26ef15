// Asks before edits that are not saved get dropped.
import { useLayoutEffect, useRef } from "preact/hooks";

/** Each says whether its form has such edits. */
const forms = new Set<() => boolean>();

const hasEdits = () => [...forms].some((isEdited) => isEdited());

export const askToDrop = (): boolean => confirm("Your edits are not saved. Drop them?");

/** Call it before anything that would close the page's forms, or start them anew. */
export const mayDropEdits = (): boolean => !hasEdits() || askToDrop();

export function useLeaveGuard(isEdited: () => boolean): void {
  const latest = useRef(isEdited);
  latest.current = isEdited;
  useLayoutEffect(() => {
    const own = () => latest.current();
    forms.add(own);
    return () => void forms.delete(own);
  }, []);
}

addEventListener("beforeunload", (event) => {
  if (hasEdits()) event.preventDefault();
});
