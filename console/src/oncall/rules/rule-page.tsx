// One rule: what it does, how it is doing, and why it told whom.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Save } from "../../api/saving";
import { formatDuration } from "../../format/time";
import { formatCount } from "../../format/values";
import { useLoad, type Load } from "../../load";
import { useRange } from "../../range";
import { href, navigate, useParam } from "../../router";
import {
  Button,
  Card,
  CodeBlock,
  Empty,
  ErrorNote,
  LabelList,
  LinkButton,
  Loaded,
  Note,
  Page,
  Time,
} from "../../ui";
import { listRules, type RuleStatus } from "../api";
import { Facts, YamlButton } from "../definitions";
import { Findings } from "../findings";
import { ConfirmButton } from "../forms/actions";
import { listOf } from "../forms/edit";
import { done } from "../forms/save";
import { describeWindows } from "../weekly";
import { describeAnomaly } from "./anomaly-fields";
import { BacktestCard, useBacktest } from "./backtest";
import { RuleCharts } from "./rule-chart";
import { deleteRule, DisableButton, loadProblems, RuleBadge, ruleCrumbs } from "./rule-state";
import { WhyNotCard } from "./why-not";

/** The rule with its definition; null if there is none of that id or name. */
export async function loadRule(id: string, signal: AbortSignal): Promise<RuleStatus | null> {
  return id ? ((await listRules({ rule: id, with_definitions: true }, signal))[0] ?? null) : null;
}

export function NoSuchRule() {
  return (
    <Card>
      <Empty
        icon="search"
        title="There is no such rule"
        action={<LinkButton href={href("/rules")}>Show all rules</LinkButton>}
      >
        It was deleted, or its name or labels were changed, which makes it a new rule.
      </Empty>
    </Card>
  );
}

function Actions({ rule, onChanged }: { rule: RuleStatus; onChanged: () => void }) {
  const { id, name, group, file, template } = rule;
  const remove: Save = async (saving) => {
    done(`Deleted ${name}`, await deleteRule(rule, saving));
    navigate("/rules");
  };
  return (
    <>
      {!file && (
        <LinkButton
          needs="alerting"
          kind="primary"
          icon="edit"
          href={template ? href("/rules/packs/edit", { use: group }) : href("/rules/edit", { id })}
        >
          {template ? "Edit the pack" : "Edit"}
        </LinkButton>
      )}
      <LinkButton needs="alerting" icon="copy" href={href("/rules/new", { copy: id })}>
        Copy
      </LinkButton>
      <YamlButton kind={template ? "template_use" : "rule_group"} name={group} />
      <DisableButton rule={rule} onDone={onChanged} />
      {!file && !template && (
        <ConfirmButton kind="danger" label="Delete" question={`Delete ${name}?`} action={remove}>
          Its alerts end, and whoever was told of them is told so. Its history stays.
        </ConfirmButton>
      )}
    </>
  );
}

function Summary({ rule }: { rule: RuleStatus }) {
  const {
    annotations = {},
    labels,
    tags,
    effective = [],
    not_effective = [],
    ...written
  } = rule.definition ?? {};
  const allLabels = { ...labels, ...tags };
  const alerting = rule.type !== "recording";
  const checked: ComponentChildren = [
    `every ${formatDuration(Number(rule.interval_ms))}`,
    rule.last_check_ms && [
      ", last ",
      <Time ago ms={rule.last_check_ms} />,
      `, on ${formatCount(rule.series)} series`,
    ],
  ];
  return (
    <Card title="Definition">
      <div class="rows wrapped-code">
        <CodeBlock text={rule.query} />
        <Facts
          facts={{
            Checked: checked,
            Fires: written.anomaly && `when a series is ${describeAnomaly(written.anomaly)}`,
            "Must hold for": written.for,
            Hours: effective.length > 0 && describeWindows(effective),
            "Never in": not_effective.length > 0 && describeWindows(not_effective),
            Workspaces: listOf(written.scope).join(", "),
            Tells:
              alerting &&
              (rule.notify.join(", ") || (
                <a href={href("/contacts/routes")}>whoever the routes lead to</a>
              )),
            "Repeats after": written.mute_period,
            Labels: Object.keys(allLabels).length > 0 && <LabelList labels={allLabels} />,
            "What to do": annotations.action,
            Group: <a href={href("/rules", { group: rule.group })}>{rule.group}</a>,
            "Defined in": rule.file && `${rule.file}, so it is read-only here`,
          }}
        />
      </div>
    </Card>
  );
}

function RuleView({ rule }: { rule: RuleStatus }) {
  const { id, state } = rule;
  const problems = useLoad((signal) => loadProblems(id, signal), [id, state], { everyMs: 60_000 });
  const [tested, setTested] = useState(false);
  const backtest = useBacktest(tested ? JSON.stringify({ rule: id }) : undefined);
  const { zoom } = useRange();
  const findings = problems.data?.get(id) ?? [];
  const alerting = rule.type !== "recording";
  return (
    <>
      <ErrorNote error={problems.error} retry={problems.reload} />
      {findings.length > 0 ? (
        <Card title="Health">
          <Findings findings={findings} />
        </Card>
      ) : (
        rule.error && <Note tone="critical">{rule.error}</Note>
      )}
      <div class="columns">
        <div class="stack">
          <Summary rule={rule} />
          {alerting && <WhyNotCard rule={id} />}
        </div>
        <div class="stack">
          <RuleCharts
            rule={rule}
            severity={rule.definition?.labels?.severity}
            run={backtest.data}
          />
          {alerting && (
            <BacktestCard load={backtest} onShow={zoom}>
              <div class="row">
                <Button onClick={() => setTested(true)}>Run the backtest</Button>
                <span class="muted">It sends nothing.</span>
              </div>
            </BacktestCard>
          )}
        </div>
      </div>
    </>
  );
}

function Subtitle({ rule }: { rule: RuleStatus }) {
  return (
    <div class="row subtitle-links">
      <RuleBadge rule={rule} />
      {rule.firing + rule.pending > 0 && (
        <a href={href("/alerts", { rule: rule.name })}>Its alerts</a>
      )}
      {rule.type !== "recording" && <a href={href("/history", { rule: rule.name })}>Its history</a>}
    </div>
  );
}

export function RulePage() {
  const [id] = useParam("id");
  const load: Load<RuleStatus | null> = useLoad((signal) => loadRule(id, signal), [id]);
  const rule = load.data;
  return (
    <Page
      title={rule?.name ?? "Rule"}
      crumbs={ruleCrumbs()}
      subtitle={rule && <Subtitle rule={rule} />}
      actions={rule && <Actions rule={rule} onChanged={load.reload} />}
    >
      <Loaded from={load}>
        {(found) => (found ? <RuleView key={found.id} rule={found} /> : <NoSuchRule />)}
      </Loaded>
    </Page>
  );
}
