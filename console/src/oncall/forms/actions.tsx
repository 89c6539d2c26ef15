// Buttons that change something at once, or after a question. Mere readers see none.
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { Unanswered, type Save } from "../../api/saving";
import { askToDrop, mayDropEdits, useLeaveGuard } from "../../leave";
import { Button, Dialog, ErrorNote } from "../../ui";
import { failureText, useSave } from "./save";

interface ActionProps {
  action: Save;
  kind?: "primary" | "danger" | "quiet";
  small?: boolean;
  label: string;
}

/** A refusal opens a dialog, so that it cannot be missed. */
export function ActionButton({ action, label, ...button }: ActionProps) {
  const { busy, error, run, forget } = useSave();
  // A refresh may turn Disable into Enable, but a repeat is of what was pressed.
  const pressed = useRef(action);
  const press = ({ detail: clicks }: MouseEvent) => {
    if (clicks < 2 && mayDropEdits()) run((pressed.current = action));
  };
  const unanswered = error instanceof Unanswered;
  return (
    <>
      <Button needs="alerting" {...button} busy={busy} onClick={press}>
        {label}
      </Button>
      {error !== undefined && (
        <Dialog title={unanswered ? "No answer" : "That did not work"} onClose={forget}>
          <ErrorNote
            error={failureText(error)}
            retry={unanswered ? () => run(pressed.current) : undefined}
          />
        </Dialog>
      )}
    </>
  );
}

interface FormDialogProps {
  title: string;
  submitLabel: string;
  danger?: boolean;
  /** What its fields edit. Once that has changed, the dialog asks before it closes. */
  value?: unknown;
  /** The dialog closes once this has succeeded. */
  action: Save;
  onClose: () => void;
  children: ComponentChildren;
}

export function FormDialog(props: FormDialogProps) {
  const { title, submitLabel, danger, value, action, onClose, children } = props;
  const { busy, error, run, isEdited } = useSave(value);
  useLeaveGuard(isEdited);
  const cancel = () => {
    if (!isEdited() || askToDrop()) onClose();
  };
  return (
    <Dialog title={title} onClose={cancel}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          run((saving) => action(saving).then(onClose));
        }}
      >
        {children}
        {error !== undefined && <ErrorNote error={failureText(error)} />}
        <div class="row">
          <span class="spacer" />
          <Button onClick={cancel}>Cancel</Button>
          <Button kind={danger ? "danger" : "primary"} type="submit" busy={busy}>
            {submitLabel}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

/** The children say what will follow. */
export function ConfirmButton(
  props: ActionProps & { question: string; children: ComponentChildren },
) {
  const { label, kind, small } = props;
  // The page may be refreshed while the question is open; the answer is about what was asked.
  const [asked, setAsked] = useState<typeof props>();
  return (
    <>
      <Button
        needs="alerting"
        kind={kind}
        small={small}
        onClick={() => mayDropEdits() && setAsked(props)}
      >
        {label}
      </Button>
      {asked && (
        <FormDialog
          danger
          title={asked.question}
          submitLabel={label}
          action={asked.action}
          onClose={() => setAsked(undefined)}
        >
          <p>{asked.children}</p>
        </FormDialog>
      )}
    </>
  );
}
