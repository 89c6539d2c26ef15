// What every form and button that changes something shares: its state, its failure, and Undo.
import { useRef, useState } from "preact/hooks";
import { ApiError, messageOf } from "../../api/client";
import { SavedEarlier, Saving, Unanswered, type Save } from "../../api/saving";
import { mayDropEdits } from "../../leave";
import { refreshNow } from "../../refresh";
import { toast } from "../../ui";
import { canonical } from "./edit";

/** Someone else has changed what is being saved. */
export class Conflict extends Error {}

export const isConflict = (error: unknown): boolean =>
  error instanceof Conflict || (error instanceof ApiError && error.code === "ABORTED");

export function failureText(error: unknown): string {
  if (error instanceof Unanswered) {
    const cause = error.message.replace(/\.?$/, ".");
    return `It is not known whether this went through. ${cause} Try again: it will not be done twice.`;
  }
  if (error instanceof SavedEarlier)
    return "Your earlier try went through after all, without what you have edited since.";
  return messageOf(error);
}

/** `value` is what the form edits, if it has anything to lose. */
export function useSave(value?: unknown) {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  const own = useRef({ saving: new Saving(), busy: false, saved: canonical(value) }).current;
  const run = (save: Save, overwrite = false) => {
    if (own.busy) return;
    own.busy = true;
    setState({ busy: true });
    const finish = (error?: unknown) => {
      own.busy = false;
      if (error === undefined) own.saved = canonical(value);
      setState({ busy: false, error });
    };
    own.saving.attempt(save, overwrite).then(() => finish(), finish);
  };
  /** The next run is a new change, and no repeat. */
  const forget = () => {
    own.saving = new Saving();
    setState({ busy: false });
  };
  // A save may go on to another page before it ends.
  const isEdited = () => own.saving.written === 0 && canonical(value) !== own.saved;
  return { ...state, run, forget, isEdited };
}

/** Says what was done, refreshes the page, and offers `undo`. */
export function done(text: string, undo?: Save): void {
  refreshNow();
  if (!undo) return toast(text);
  const saving = new Saving();
  const run = () => {
    if (!mayDropEdits()) return;
    toast("Undoing…", { stays: true });
    saving.attempt(undo).then(
      () => done("Undone"),
      (error) => {
        const again = error instanceof Unanswered;
        toast(again ? failureText(error) : `Not undone: ${messageOf(error)}`, {
          stays: true,
          action: again ? { label: "Try again", run } : undefined,
        });
      },
    );
  };
  toast(text, { action: { label: "Undo", run } });
}
