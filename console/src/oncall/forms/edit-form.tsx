// The frame of every form that saves something: its buttons, the server's refusal, and conflicts.
import type { ComponentChildren } from "preact";
import { messageOf } from "../../api/client";
import { SavedEarlier, Unanswered, type Save } from "../../api/saving";
import { may } from "../../api/session";
import { useLeaveGuard } from "../../leave";
import { Button, LinkButton, Note } from "../../ui";
import { failureText, isConflict, useSave } from "./save";

interface Props {
  /** All that its fields edit. Once that has changed, leaving the page asks first. */
  value: unknown;
  save: Save;
  /** Starts again from what is stored. */
  reload: () => void;
  saveLabel?: string;
  cancelHref?: string;
  /** Shown beside the buttons. */
  extra?: ComponentChildren;
  children: ComponentChildren;
}

function Failure(props: { error: unknown; reload: () => void; overwrite: () => void }) {
  const { error, reload, overwrite } = props;
  if (error instanceof Unanswered || error instanceof SavedEarlier)
    return <Note tone="critical">{failureText(error)}</Note>;
  if (!isConflict(error)) return <Note tone="critical">Not saved: {messageOf(error)}</Note>;
  return (
    <Note tone="warning">
      <div class="row">
        <span>Someone changed this while you were editing. Nothing was saved.</span>
        <Button small onClick={reload}>
          Load their version
        </Button>
        <Button small onClick={overwrite}>
          Replace it with mine
        </Button>
      </div>
    </Note>
  );
}

export function EditForm(props: Props) {
  const { value, save, reload, saveLabel = "Save", cancelHref, extra, children } = props;
  const { busy, error, run, isEdited } = useSave(value);
  useLeaveGuard(isEdited);
  if (!may("alerting")) {
    return (
      <div class="stack edit-form">
        <Note>Your token may see this, but not change it.</Note>
        <fieldset disabled class="read-only">
          {children}
        </fieldset>
      </div>
    );
  }
  return (
    <form
      class="stack edit-form"
      onSubmit={(event) => {
        event.preventDefault();
        // A dialog inside it may have a form of its own.
        if (event.target === event.currentTarget) run(save);
      }}
    >
      {children}
      <div class="save-bar">
        {error !== undefined && (
          <div aria-live="polite">
            <Failure error={error} reload={reload} overwrite={() => run(save, true)} />
          </div>
        )}
        <div class="row">
          <Button kind="primary" type="submit" busy={busy}>
            {saveLabel}
          </Button>
          {cancelHref !== undefined && <LinkButton href={cancelHref}>Cancel</LinkButton>}
          {extra}
        </div>
      </div>
    </form>
  );
}
