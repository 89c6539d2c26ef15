// The pages that open the rule form: on nothing, on a copy, or on a stored rule.
import { formatDuration } from "../../format/time";
import { useLoadOnce } from "../../load";
import { href, useParam } from "../../router";
import { Loaded, Note, Page } from "../../ui";
import type { Rule, RuleStatus } from "../api";
import { canonical } from "../forms/edit";
import { objectiveName } from "./objective";
import { ObjectiveForm } from "./objective-form";
import { RuleForm } from "./rule-form";
import { loadRule, NoSuchRule } from "./rule-page";
import { loadStored, ruleCrumbs, ruleHref } from "./rule-state";

const USUAL_GROUP = "custom";

function CopyForm({ of, reload }: { of: RuleStatus; reload: () => void }) {
  const name =
    of.type === "recording" ? { record: `${of.name}_copy` } : { alert: `${of.name}Copy` };
  const editable = !of.file && !of.template;
  const interval = formatDuration(Number(of.interval_ms)).replace(" ", "");
  return (
    <RuleForm
      initial={{ ...of.definition, ...name, disabled: false }}
      group={{ name: editable ? of.group : USUAL_GROUP, interval }}
      stored={false}
      cancelHref={ruleHref(of)}
      reload={reload}
    />
  );
}

export function NewRulePage() {
  const [copy] = useParam("copy");
  const [metric] = useParam("metric");
  const [expr] = useParam("expr");
  const [type] = useParam("type");
  const source = useLoadOnce((signal) => loadRule(copy, signal), [copy]);
  const alerting: Rule =
    expr || type === "promql"
      ? { expr }
      : { metric: metric || undefined, levels: { warning: { op: ">" } } };
  const recording = type === "recording";
  const other = !copy && (
    <a href={href("/rules/new", { type: recording ? "" : "recording" })}>
      {recording ? "Make an alerting rule" : "Make a recording rule"}
    </a>
  );
  return (
    <Page
      title={recording ? "New recording rule" : "New rule"}
      crumbs={ruleCrumbs()}
      actions={other}
    >
      {copy ? (
        <Loaded from={source}>
          {(rule) =>
            rule ? <CopyForm key={rule.id} of={rule} reload={source.reload} /> : <NoSuchRule />
          }
        </Loaded>
      ) : (
        <RuleForm
          key={canonical([metric, expr, type])}
          initial={recording ? { record: "", expr } : alerting}
          group={{ name: USUAL_GROUP }}
          stored={false}
          cancelHref={href("/rules")}
          reload={source.reload}
        />
      )}
    </Page>
  );
}

export function EditRulePage() {
  const [id] = useParam("id");
  const load = useLoadOnce(
    async (signal) => {
      const status = await loadRule(id, signal);
      return {
        status,
        found:
          status && !status.file && !status.template ? await loadStored(status, signal) : undefined,
      };
    },
    [id],
  );
  return (
    <Page title={`Edit ${load.data?.status?.name ?? "a rule"}`} crumbs={ruleCrumbs()}>
      <Loaded from={load}>
        {({ status, found }) => {
          if (!status) return <NoSuchRule />;
          if (!found) {
            return (
              <Note>
                This rule comes from {status.file || `the pack ${status.template}`}, so it cannot be
                edited here. <a href={href("/rules/new", { copy: status.id })}>Make a copy</a>
              </Note>
            );
          }
          const { stored, rule } = found;
          if (objectiveName(rule)) {
            const objective = { rule, group: stored.rule_group };
            return <ObjectiveForm key={stored.version} stored={objective} reload={load.reload} />;
          }
          return (
            <RuleForm
              key={`${status.id}/${stored.version}`}
              initial={rule}
              group={stored.rule_group}
              stored
              cancelHref={ruleHref(status)}
              reload={load.reload}
            />
          );
        }}
      </Loaded>
    </Page>
  );
}
