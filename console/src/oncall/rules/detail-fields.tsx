// What an alert says, and the keys that few rules need.
import type { Labels } from "../../api/client";
import { Card, Field, TextArea } from "../../ui";
import type { Rule } from "../api";
import { listOf, patched, type Editing } from "../forms/edit";
import { ChoiceField, DurationField, Group, More, TextField, WordsField } from "../forms/inputs";
import { PairsEditor } from "../forms/matcher-editor";

const NO_DATA = { "": "Its alert ends", keep: "Its alert goes on", alert: "That raises an alert" };

/** Edits the pairs that have no field of their own. */
export function OtherPairs(props: {
  what: string;
  own: string[];
  value: Labels | undefined;
  onValue: (pairs: Labels) => void;
}) {
  const part = (own: boolean) =>
    Object.fromEntries(
      Object.entries(props.value ?? {}).filter(([name]) => props.own.includes(name) === own),
    );
  return (
    <PairsEditor
      what={props.what}
      initial={part(false)}
      onValue={(pairs) => props.onValue({ ...part(true), ...pairs })}
    />
  );
}

export function WordsCard({ value, onChange }: Editing<Rule>) {
  const annotations = value.annotations ?? {};
  const set = (name: string) => (text: string) =>
    onChange({ annotations: patched(annotations, { [name]: text }) });
  const own = ["summary", "action"];
  return (
    <Card title="What the alert says">
      <div class="stack">
        <Field
          label="Summary"
          hint="It may hold {{ $value }} and labels, as in {{ $labels.node }}."
        >
          <TextArea rows={2} value={annotations.summary ?? ""} onValue={set("summary")} />
        </Field>
        <Field
          label="What to do"
          hint="Shown at the top of the alert's page. A runbook's address becomes a link."
        >
          <TextArea rows={2} value={annotations.action ?? ""} onValue={set("action")} />
        </Field>
        <More
          title="Other annotations"
          open={Object.keys(annotations).some((name) => !own.includes(name))}
        >
          <OtherPairs
            what="an annotation"
            own={own}
            value={annotations}
            onValue={(all) => onChange({ annotations: all })}
          />
        </More>
      </div>
    </Card>
  );
}

export function RareFields({ value, onChange, anomaly }: Editing<Rule> & { anomaly: boolean }) {
  const labels = Object.keys(value.labels ?? {}).filter((name) => name !== "severity");
  const inUse = Boolean(
    value.keep_firing_for || value.on_no_data || value.scope || labels.length > 0,
  );
  return (
    <More title="Missing data, workspaces and labels" open={inUse}>
      <div class="form-grid">
        <ChoiceField
          label="When a series stops"
          choices={NO_DATA}
          value={value.on_no_data === "resolve" ? "" : value.on_no_data}
          onValue={(on_no_data) =>
            onChange(on_no_data ? { on_no_data } : { on_no_data, forget_after: "" })
          }
        />
        {value.on_no_data && value.on_no_data !== "resolve" && (
          <DurationField
            label="Forget the series after"
            placeholder="24h"
            value={value.forget_after}
            onValue={(forget_after) => onChange({ forget_after })}
          />
        )}
        <DurationField
          label="Keep firing for"
          placeholder={anomaly ? "six periods" : "0s"}
          value={value.keep_firing_for}
          onValue={(keep_firing_for) => onChange({ keep_firing_for })}
        />
      </div>
      <WordsField
        label="Workspaces that it reads"
        hint={'Names, or "all". The server must allow it with --rules.cross-workspace.'}
        placeholder="this one"
        value={listOf(value.scope)}
        onValue={(names) =>
          onChange({ scope: names.length === 0 || names.join() === "all" ? names.join() : names })
        }
      />
      <Group label="Labels" hint="Unlike tags, these may hold templates.">
        <OtherPairs
          what="a label"
          own={["severity"]}
          value={value.labels}
          onValue={(all) => onChange({ labels: all })}
        />
      </Group>
    </More>
  );
}

export function NameField({ value, onChange, recording }: Editing<Rule> & { recording: boolean }) {
  return recording ? (
    <TextField
      required
      label="Name of the new metric"
      placeholder="cluster:gpu_utilization:avg"
      value={value.record}
      onValue={(record) => onChange({ record })}
    />
  ) : (
    <TextField
      required
      label="Name"
      placeholder="CardHot"
      value={value.alert}
      onValue={(alert) => onChange({ alert })}
    />
  );
}
