// The form for an objective, which is stored as one item of a rule group.
import { useState } from "preact/hooks";
import type { Save } from "../../api/saving";
import { PromqlEditor } from "../../editor";
import { useLoadOnce } from "../../load";
import { href, navigate, useParam } from "../../router";
import { Card, Checkbox, Loaded, Note, Page, Segmented } from "../../ui";
import { getDefinition, unlessMissing, type RuleGroup } from "../api";
import { ConfirmButton } from "../forms/actions";
import { patched, type Editing } from "../forms/edit";
import { EditForm } from "../forms/edit-form";
import {
  DurationField,
  Group,
  NumberField,
  optionsOf,
  TextField,
  WordsField,
} from "../forms/inputs";
import { done } from "../forms/save";
import { objectiveName, type Objective } from "./objective";
import { saveRule } from "./rule-form";
import { deleteItem } from "./rule-state";
import { WhoCard } from "./telling-fields";

const KINDS = { good: "Good events", bad: "Bad events", histogram: "A histogram" };
type Kind = keyof typeof KINDS;

/** Without what was typed for another kind. */
function ofKind(draft: Objective, kind: Kind): Objective {
  const isHistogram = kind === "histogram";
  return patched(draft, {
    good: kind === "good" ? draft.good : undefined,
    bad: kind === "bad" ? draft.bad : undefined,
    total: isHistogram ? undefined : draft.total,
    histogram: isHistogram ? draft.histogram : undefined,
    limit: isHistogram ? draft.limit : undefined,
  });
}

function EventFields({ value, onChange, kind }: Editing<Objective> & { kind: Kind }) {
  const queryField = (key: Kind | "total", label: string, hint: string, placeholder: string) => (
    <Group key={key} label={label} hint={hint}>
      <PromqlEditor
        label={label}
        placeholder={placeholder}
        value={value[key] ?? ""}
        onValue={(text) => onChange({ [key]: text })}
      />
    </Group>
  );
  if (kind === "histogram") {
    return (
      <>
        {queryField("histogram", "Histogram", "Classic or native.", 'request_seconds{job="shop"}')}
        <NumberField
          required
          label="Limit"
          hint="An observation above this is bad. Best a bucket's bound."
          value={value.limit}
          onValue={(limit) => onChange({ limit })}
        />
      </>
    );
  }
  const hint = "A counter, or a query that gives events a second.";
  const example = `requests_total{code${kind === "good" ? "!~" : "=~"}"5.."}`;
  return (
    <>
      {queryField(kind, KINDS[kind], hint, example)}
      {queryField("total", "All events", hint, "requests_total")}
    </>
  );
}

interface ObjectiveFormProps {
  /** Undefined for a new one. */
  stored?: { rule: Objective; group: RuleGroup };
  reload: () => void;
}

export function ObjectiveForm({ stored, reload }: ObjectiveFormProps) {
  const [draft, setDraft] = useState<Objective>(stored?.rule ?? { target_percent: 99.9 });
  const [kind, setKind] = useState<Kind>(
    (["bad", "histogram"] as const).find((each) => draft[each]) ?? "good",
  );
  const [group, setGroup] = useState(stored?.group.name ?? "objectives");
  const rule = ofKind(draft, kind);
  const onChange = (change: Objective) => setDraft((old) => patched(old, change));
  const save: Save = async (saving) => {
    await saveRule(group.trim(), undefined, rule, stored?.rule, saving);
    navigate("/objectives");
  };
  const name = stored?.rule.objective;
  const remove: Save = async (saving) => {
    const found = await saving.read("group", () => getDefinition("rule_group", group));
    const index = found.rule_group.rules.findIndex((each) => objectiveName(each) === name);
    if (index < 0) throw new Error("Someone has deleted or renamed it meanwhile.");
    done(`Deleted ${name}`, await deleteItem(found, index, saving));
    navigate("/objectives");
  };
  return (
    <EditForm
      value={[rule, group]}
      save={save}
      reload={reload}
      saveLabel="Save the objective"
      cancelHref={href("/objectives")}
      extra={
        stored && (
          <ConfirmButton kind="danger" label="Delete" question={`Delete ${name}?`} action={remove}>
            Its alerts end, and whoever was told of them is told so.
          </ConfirmButton>
        )
      }
    >
      <div class="columns">
        <Card title="What to count">
          <div class="stack">
            <TextField
              required
              label="Name"
              hint={stored && "Under a new name, its budget starts again."}
              value={draft.objective}
              onValue={(objective) => onChange({ objective })}
            />
            <Segmented
              label="Defined by"
              options={optionsOf(KINDS)}
              value={kind}
              onValue={(next) => setKind(next as Kind)}
            />
            <EventFields value={draft} onChange={onChange} kind={kind} />
            <WordsField
              label="One budget for each"
              hint="Labels, such as service."
              value={draft.by}
              onValue={(by) => onChange({ by })}
            />
          </div>
        </Card>
        <div class="stack">
          <Card title="Target">
            <div class="stack">
              <NumberField
                required
                label="Good events, in per cent"
                value={draft.target_percent}
                onValue={(target_percent) => onChange({ target_percent })}
              />
              <DurationField
                label="Window"
                placeholder="30d"
                value={draft.window}
                onValue={(window) => onChange({ window })}
              />
              {stored ? (
                <Checkbox
                  label="Disabled"
                  checked={draft.disabled ?? false}
                  onValue={(disabled) => onChange({ disabled })}
                />
              ) : (
                <TextField required label="Rule group" value={group} onValue={setGroup} />
              )}
            </div>
          </Card>
          <WhoCard value={draft} onChange={onChange} inherited={stored?.group} />
        </div>
      </div>
    </EditForm>
  );
}

export function EditObjectivePage() {
  const [name] = useParam("name");
  const [group] = useParam("group");
  const load = useLoadOnce(
    async (signal) => ({
      found: name ? await unlessMissing(getDefinition("rule_group", group, signal)) : undefined,
    }),
    [name, group],
  );
  return (
    <Page
      title={name ? `Edit ${name}` : "New objective"}
      crumbs={[{ label: "Objectives", href: href("/objectives") }]}
    >
      <Loaded from={load}>
        {({ found }) => {
          if (!name) return <ObjectiveForm reload={load.reload} />;
          const rule = found?.rule_group.rules.find((each) => objectiveName(each) === name);
          if (found && rule && !found.file) {
            const stored = { rule, group: found.rule_group };
            return <ObjectiveForm key={found.version} stored={stored} reload={load.reload} />;
          }
          return (
            <Note>
              {found?.file
                ? `This objective comes from ${found.file}, so it cannot be edited here. `
                : "No stored rule group has this objective. One of a pack is set by the pack's parameters. "}
              <a href={href("/rules", { group })}>Show its rules</a>
            </Note>
          );
        }}
      </Loaded>
    </Page>
  );
}
