import { useState } from "preact/hooks";
import type { Save, Saving } from "../../api/saving";
import { identity } from "../../api/session";
import { plural } from "../../format/values";
import { Button } from "../../ui";
import { unlessMissing, type Alert } from "../api";
import { ActionButton, FormDialog } from "../forms/actions";
import { TextField } from "../forms/inputs";
import { done } from "../forms/save";
import { rememberViewerName, viewerName } from "../viewer";

interface Props {
  ids: readonly string[];
  onDone: () => void;
}

/** Returns those of the alerts that have not ended meanwhile. */
async function callForEach(method: string, { ids, onDone }: Props, keys: object, saving: Saving) {
  const alerts: Alert[] = [];
  try {
    for (const id of ids) {
      const alert = await unlessMissing(
        saving.write<Alert>(`AlertService/${method}`, { id, ...keys }),
      );
      if (alert) alerts.push(alert);
    }
  } finally {
    onDone();
  }
  return alerts;
}

async function acknowledge(props: Props, by: string, comment: string, saving: Saving) {
  const alerts = await callForEach("Acknowledge", props, { by, comment }, saving);
  // Someone else may have been first, and Undo must not take that back.
  const own = alerts.filter(({ acknowledgement }) => !by || acknowledgement?.by === by);
  const [first] = own.length > 0 ? own : alerts;
  if (!first) return done("It has ended meanwhile");
  if (own.length === 0)
    return done(`Already acknowledged by ${first.acknowledgement?.by || "someone"}`);
  const what =
    own.length === 1 ? (first.labels.alertname ?? "1 alert") : plural(own.length, "alert");
  const ids = own.map(({ id }) => id);
  done(`Acknowledged ${what}`, (undoing) =>
    callForEach("Unacknowledge", { ...props, ids }, { by }, undoing),
  );
}

function AcknowledgeDialog(props: Props & { onClose: () => void }) {
  const [by, setBy] = useState(viewerName);
  const [comment, setComment] = useState("");
  const action: Save = (saving) => {
    rememberViewerName(by.trim());
    return acknowledge(props, by.trim(), comment, saving);
  };
  return (
    <FormDialog
      title={
        props.ids.length === 1 ? "Acknowledge" : `Acknowledge ${plural(props.ids.length, "alert")}`
      }
      submitLabel="Acknowledge"
      value={comment}
      action={action}
      onClose={props.onClose}
    >
      <p class="muted">This stops repeats and escalation, until the alert ends or gets worse.</p>
      {!identity()?.name && (
        <TextField label="Your name" hint="This browser remembers it." value={by} onValue={setBy} />
      )}
      <TextField label="Note" placeholder="optional" value={comment} onValue={setComment} />
    </FormDialog>
  );
}

function NoteDialog(props: Props & { note: string; onClose: () => void }) {
  const [note, setNote] = useState(props.note);
  const write = (comment: string, saving: Saving) =>
    callForEach("Acknowledge", props, { by: viewerName(), comment }, saving);
  const action: Save = async (saving) => {
    if ((await write(note, saving)).length === 0) return done("It has ended meanwhile");
    done("Saved the note", props.note ? (undoing) => write(props.note, undoing) : undefined);
  };
  return (
    <FormDialog
      title="Note"
      submitLabel="Save the note"
      value={note}
      action={action}
      onClose={props.onClose}
    >
      <TextField
        required
        label="Note"
        hint="Who acknowledged the alert, and when, stays as it is."
        value={note}
        onValue={setNote}
      />
    </FormDialog>
  );
}

/** For an alert that is acknowledged. */
export function AcknowledgedButtons({ alert, onDone }: { alert: Alert; onDone: () => void }) {
  const [noting, setNoting] = useState(false);
  const { by = "", comment = "" } = alert.acknowledgement ?? {};
  const props = { ids: [alert.id], onDone };
  const withdraw: Save = async (saving) => {
    await callForEach("Unacknowledge", props, { by: viewerName() }, saving);
    done("Unacknowledged", (undoing) =>
      callForEach("Acknowledge", props, { by, comment }, undoing),
    );
  };
  return (
    <>
      <ActionButton label="Unacknowledge" action={withdraw} />
      <Button needs="alerting" onClick={() => setNoting(true)}>
        {comment ? "Edit note" : "Add a note"}
      </Button>
      {noting && <NoteDialog {...props} note={comment} onClose={() => setNoting(false)} />}
    </>
  );
}

/** One press is enough for one alert, once the viewer has given a name. */
export function AcknowledgeButton(
  props: Props & { label?: string; small?: boolean; kind?: "primary" },
) {
  const { ids, label = "Acknowledge", small, kind } = props;
  // The list may be refreshed while the question is open; the answer is about what was seen.
  const [asking, setAsking] = useState<readonly string[]>();
  const name = viewerName();
  return (
    <>
      {name && ids.length === 1 ? (
        <ActionButton
          small={small}
          kind={kind}
          label={label}
          action={(saving) => acknowledge(props, name, "", saving)}
        />
      ) : (
        <Button needs="alerting" small={small} kind={kind} onClick={() => setAsking(ids)}>
          {label}
        </Button>
      )}
      {asking && (
        <AcknowledgeDialog
          ids={asking}
          onDone={props.onDone}
          onClose={() => setAsking(undefined)}
        />
      )}
    </>
  );
}
