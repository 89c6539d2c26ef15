// The form for a threshold rule, an anomaly rule, a PromQL rule or a recording rule.
import { useState } from "preact/hooks";
import type { Labels } from "../../api/client";
import type { Save, Saving } from "../../api/saving";
import { PromqlEditor } from "../../editor";
import { useLoadOnce } from "../../load";
import { navigate } from "../../router";
import { Card, ErrorNote, Field, Note, Segmented } from "../../ui";
import {
  getDefinition,
  LEVELS,
  listDefinitions,
  listRules,
  saveDefinition,
  unlessMissing,
  type Rule,
  type RuleGroup,
} from "../api";
import { patched, type Editing } from "../forms/edit";
import { EditForm } from "../forms/edit-form";
import {
  ChoiceField,
  DurationField,
  Group,
  NumberField,
  optionsOf,
  SuggestInput,
} from "../forms/inputs";
import { Conflict, done } from "../forms/save";
import { undoOf } from "../undo";
import { sentenceCase } from "../words";
import { AnomalyFields } from "./anomaly-fields";
import { NameField, OtherPairs, RareFields, WordsCard } from "./detail-fields";
import {
  fromDraft,
  lacking,
  levelOfGroup,
  toDraft,
  withRule,
  withSeverity,
  type RuleType,
} from "./draft";
import { LevelHints, NamesakeHint } from "./hints";
import { useKindSwitch } from "./kind-switch";
import { LevelFields } from "./level-fields";
import { MeasureFields } from "./measure-fields";
import { objectiveName } from "./objective";
import { PreviewPane, usePreview } from "./preview";
import { HoursCard, WhoCard } from "./telling-fields";

const TYPES = optionsOf({ threshold: "Threshold", anomaly: "Anomaly", promql: "PromQL" });
const SEVERITIES = Object.fromEntries(LEVELS.map((level) => [level, sentenceCase(level)]));

export interface RuleFormProps {
  initial: Rule;
  group: Omit<RuleGroup, "rules">;
  /** Whether `initial` is stored in that group. */
  stored: boolean;
  cancelHref: string;
  reload: () => void;
}

/** For the kinds of rule that have one level. */
function OneLevel({
  value,
  onChange,
  inherited,
  recovers,
}: Editing<Rule> & { inherited: string; recovers: boolean }) {
  return (
    <div class="level-grid">
      <ChoiceField
        label="Level"
        choices={SEVERITIES}
        value={value.labels?.severity ?? inherited}
        onValue={(level) => onChange({ labels: withSeverity(value.labels, level, inherited) })}
      />
      <NumberField
        whole
        label="Checks in a row"
        placeholder="1"
        value={value.times}
        onValue={(times) => onChange({ times })}
      />
      {recovers && (
        <NumberField
          label="Recovers at"
          placeholder="the same"
          value={value.recovery_threshold}
          onValue={(recovery_threshold) => onChange({ recovery_threshold })}
        />
      )}
    </div>
  );
}

/** `interval` is given only if it was edited. Returns the saved rule's id. */
export async function saveRule(
  name: string,
  interval: string | undefined,
  rule: Rule,
  original: Rule | undefined,
  saving: Saving,
) {
  const stored = await saving.read(`group ${name}`, () =>
    unlessMissing(getDefinition("rule_group", name)),
  );
  if (stored?.file)
    throw new Error(`the group ${name} is defined in ${stored.file}; give another name`);
  const placed = withRule(
    stored?.rule_group ?? { name, rules: [] },
    rule,
    original,
    saving.overwrite,
  );
  if (!placed) throw new Conflict();
  const saved = await saveDefinition(
    "rule_group",
    patched(placed.group, interval === undefined ? {} : { interval }),
    stored,
    saving,
  );
  done(
    [`Saved ${rule.alert ?? rule.record ?? objectiveName(rule)}`, ...saved.warnings].join(". "),
    undoOf(stored, saved),
  );
  // It is saved, whether or not its page can be found.
  return (await listRules({ group: name }).catch(() => [])).find(
    (each) => each.index === placed.index,
  )?.id;
}

export function RuleForm({
  initial,
  group: initialGroup,
  stored,
  cancelHref,
  reload,
}: RuleFormProps) {
  const [draft, setDraft] = useState(() => toDraft(initial, levelOfGroup(initialGroup)));
  const [groupName, setGroupName] = useState(initialGroup.name);
  const [interval, setInterval] = useState<string>();
  const groups = useLoadOnce(
    async (signal) => (await listDefinitions("rule_group", signal)).filter((each) => !each.file),
    [],
  );
  const existing = groups.data?.find((each) => each.name === groupName.trim())?.rule_group;
  // A copy brings its interval along only into a new group.
  const ownInterval = interval ?? (stored || existing ? undefined : initialGroup.interval);
  const group = patched<Omit<RuleGroup, "rules">>(
    { ...(stored ? initialGroup : existing), name: groupName.trim() },
    ownInterval === undefined ? {} : { interval: ownInterval },
  );
  const { type, ...kind } = useKindSwitch(draft, setDraft, group);
  const inherited = levelOfGroup(group);
  const rule = fromDraft(draft, type, stored ? initial : undefined, inherited);
  const preview = usePreview(group, rule, type);
  const editing = {
    value: draft,
    onChange: (change: Rule) => setDraft((old) => patched(old, change)),
  };

  const save: Save = async (saving) => {
    const lacks = lacking(rule, type);
    if (lacks) throw new Error(`the rule needs ${lacks}`);
    const id = await saveRule(group.name, ownInterval, rule, stored ? initial : undefined, saving);
    navigate(id ? "/rules/show" : "/rules", { id });
  };
  const alerting = type !== "recording";
  const name = rule.alert ?? rule.record ?? "";
  const severity = draft.labels?.severity ?? inherited;
  const levels = type === "threshold" ? Object.keys(draft.levels ?? {}) : [severity];
  const known = patched<Labels>(
    { ...group.labels, ...group.tags, ...rule.labels, ...rule.tags },
    { alertname: name, severity: levels.length === 1 ? (levels[0] ?? "") : "" },
  );
  const others = (existing?.rules.length ?? 0) - Number(stored);
  return (
    <EditForm
      value={[rule, groupName, interval]}
      save={save}
      reload={reload}
      saveLabel="Save the rule"
      cancelHref={cancelHref}
    >
      <div class="rule-form">
        <div class="stack">
          <Card
            title={alerting ? "What to watch" : "What to record"}
            actions={
              alerting && (
                <Segmented
                  label="Kind of rule"
                  options={TYPES}
                  value={type}
                  onValue={(next) => kind.switchTo(next as RuleType)}
                />
              )
            }
          >
            <div class="stack">
              <ErrorNote error={kind.error} />
              {kind.lost && <Note tone="warning">{kind.lost}</Note>}
              <NameField {...editing} recording={!alerting} />
              <NamesakeHint
                name={stored && name === (initial.alert ?? initial.record) ? "" : name}
              />
              {type === "threshold" || type === "anomaly" ? (
                <MeasureFields {...editing} />
              ) : (
                <Group
                  label="Query"
                  hint={
                    alerting &&
                    "Each series that it returns is an alert. End it with a comparison, such as > 90."
                  }
                >
                  <PromqlEditor
                    label="Query"
                    value={draft.expr ?? ""}
                    error={preview.load.error}
                    onValue={(expr) => editing.onChange({ expr })}
                  />
                </Group>
              )}
              {!alerting && (
                <Group label="Labels">
                  <OtherPairs
                    what="a label"
                    own={[]}
                    value={draft.labels}
                    onValue={(labels) => editing.onChange({ labels })}
                  />
                </Group>
              )}
            </div>
          </Card>
          {alerting && (
            <Card title="When it fires">
              <div class="stack">
                {type === "anomaly" && <AnomalyFields {...editing} />}
                {type === "threshold" ? (
                  <LevelFields {...editing} />
                ) : (
                  <OneLevel {...editing} inherited={inherited} recovers={type === "promql"} />
                )}
                {type === "threshold" && <LevelHints rule={draft} />}
                <DurationField
                  label="Must hold for"
                  hint="Until then the alert is pending, and no one is told."
                  placeholder="0s"
                  value={draft.for}
                  onValue={(text) => editing.onChange({ for: text })}
                />
                <RareFields {...editing} anomaly={type === "anomaly"} />
              </div>
            </Card>
          )}
        </div>
        <PreviewPane preview={preview} severity={severity} />
        <div class="stack">
          {alerting && <WhoCard {...editing} inherited={group} known={known} />}
          {alerting && <HoursCard {...editing} inherited={group} />}
          {alerting && <WordsCard {...editing} />}
          <Card title="Where it is kept">
            <div class="form-grid">
              <Field
                label="Rule group"
                hint={
                  !stored && (existing ? "The rule joins this group." : "This makes a new group.")
                }
              >
                <SuggestInput
                  required
                  disabled={stored}
                  suggestions={groups.data?.map((each) => each.name)}
                  value={groupName}
                  onValue={setGroupName}
                />
              </Field>
              <DurationField
                label="Check every"
                hint={others > 0 ? "This holds for the whole group." : undefined}
                placeholder="1m"
                value={group.interval}
                onValue={setInterval}
              />
            </div>
          </Card>
        </div>
      </div>
    </EditForm>
  );
}
