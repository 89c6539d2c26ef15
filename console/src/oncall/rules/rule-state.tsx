import { rpc } from "../../api/client";
import type { Save, Saving } from "../../api/saving";
import { href } from "../../router";
import { Badge, Tabs, type Tone } from "../../ui";
import {
  getDefinition,
  saveDefinition,
  type Definition,
  type Finding,
  type RuleStatus,
} from "../api";
import { ActionButton } from "../forms/actions";
import { removed, replaced } from "../forms/edit";
import { done } from "../forms/save";
import { undoOf } from "../undo";
import { objectiveName } from "./objective";

export const ruleHref = ({ id }: { id: string }): string => href("/rules/show", { id });

export const ruleCrumbs = () => [{ label: "Rules", href: href("/rules") }];

export function RuleTabs({ current }: { current: string }) {
  const tabs = {
    Rules: "/rules",
    Groups: "/rules/groups",
    Packs: "/rules/packs",
    "Import and export": "/rules/yaml",
  };
  return (
    <Tabs
      tabs={Object.entries(tabs).map(([label, path]) => ({
        label,
        href: href(path),
        current: label === current,
      }))}
    />
  );
}

const STATES: Record<string, [string, Tone]> = {
  ok: ["ok", "ok"],
  failing: ["failing", "critical"],
  outside_window: ["outside its hours", "neutral"],
  unchecked: ["not checked yet", "neutral"],
};

export function RuleBadge({ rule }: { rule: RuleStatus }) {
  const { state, firing, pending, series } = rule;
  if (state === "firing") return <Badge tone="critical">{firing} firing</Badge>;
  if (state === "pending") return <Badge tone="warning">{pending} pending</Badge>;
  const compares = rule.thresholds.length > 0 || rule.type === "anomaly";
  if (state === "ok" && series === 0 && compares) return <Badge>no data</Badge>;
  if (state === "ok" && rule.learning > 0)
    return <Badge tone="ok">ok, {rule.learning} learning</Badge>;
  const [text, tone] = STATES[state] ?? [state, "neutral"];
  return <Badge tone={tone}>{text}</Badge>;
}

/** What is wrong with each unhealthy rule, by id. */
export async function loadProblems(
  rule: string,
  signal: AbortSignal,
): Promise<Map<string, Finding[]>> {
  const { unhealthy } = await rpc<{ unhealthy: { rule: string; problems: Finding[] }[] }>(
    "InsightService/CheckRules",
    { rule },
    signal,
  );
  return new Map(unhealthy.map((each) => [each.rule, each.problems]));
}

/** The stored group of a rule that was made through the API, and the rule as it is written there. */
export async function loadStored(status: RuleStatus, signal?: AbortSignal) {
  const stored = await getDefinition("rule_group", status.group, signal);
  const rule = stored.rule_group.rules[status.index];
  if (!rule || (!objectiveName(rule) && (rule.alert ?? rule.record) !== status.name)) {
    throw new Error(`Someone has changed the group ${status.group} meanwhile. Reload the page.`);
  }
  return { stored, rule };
}

async function readStored(status: RuleStatus, saving: Saving) {
  const found = await saving.read("group", () => loadStored(status));
  const objective = objectiveName(found.rule);
  if (objective)
    throw new Error(`It is part of the objective ${objective}. Disable or delete that under Edit.`);
  return found;
}

export async function deleteRule(status: RuleStatus, saving: Saving): Promise<Save | undefined> {
  return deleteItem((await readStored(status, saving)).stored, status.index, saving);
}

/** The group goes too if this was its last item. Returns the way back. */
export async function deleteItem(
  stored: Definition<"rule_group">,
  index: number,
  saving: Saving,
): Promise<Save | undefined> {
  const rules = removed(stored.rule_group.rules, index);
  const { kind, name, version } = stored;
  if (rules.length > 0) {
    const group = { ...stored.rule_group, rules };
    return undoOf(stored, await saveDefinition("rule_group", group, stored, saving));
  }
  await saving.write("DefinitionService/Delete", { kind, name, version });
  return undoOf(stored, undefined);
}

/** Returns whether the whole group is disabled. */
async function setDisabled(status: RuleStatus, disabled: boolean, saving: Saving) {
  if (status.template) {
    const request = { kind: "template_use", name: status.group, rule: status.name, disabled };
    const saved = await saving.write<Definition<"template_use">>(
      "DefinitionService/SetDisabled",
      request,
    );
    return saved.template_use.disabled;
  }
  // SetDisabled would also change the rule's namesakes.
  const { stored, rule } = await readStored(status, saving);
  const rules = replaced(stored.rule_group.rules, status.index, { ...rule, disabled });
  await saveDefinition("rule_group", { ...stored.rule_group, rules }, stored, saving);
  return stored.rule_group.disabled;
}

export function DisableButton({
  rule,
  small,
  onDone,
}: {
  rule: RuleStatus;
  small?: boolean;
  onDone: () => void;
}) {
  if (rule.file) return null;
  const disable = rule.state !== "disabled";
  const action: Save = async (saving) => {
    const groupIsOff = await setDisabled(rule, disable, saving).finally(onDone);
    if (groupIsOff)
      throw new Error(`Its whole group, ${rule.group}, is disabled. Enable that under Groups.`);
    done(`${disable ? "Disabled" : "Enabled"} ${rule.name}`, (undoing) =>
      setDisabled(rule, !disable, undoing),
    );
  };
  return <ActionButton small={small} label={disable ? "Disable" : "Enable"} action={action} />;
}
