import { formatCount } from "../../format/values";
import { useLoad } from "../../load";
import { href, useParam } from "../../router";
import {
  Card,
  Empty,
  ErrorNote,
  LinkButton,
  Loaded,
  Page,
  SearchInput,
  Segmented,
  Table,
  type Column,
} from "../../ui";
import { listRules, type Finding, type RuleStatus } from "../api";
import { FileBadge } from "../definitions";
import { FilterChip } from "../filters";
import { inViewerZone } from "../words";
import { DisableButton, loadProblems, RuleBadge, ruleHref, RuleTabs } from "./rule-state";

type Row = RuleStatus & { problems: Finding[] };

const URGENCY = [
  "failing",
  "firing",
  "pending",
  "learning",
  "ok",
  "unchecked",
  "outside_window",
  "disabled",
];
const urgencyOf = (rule: Row) => URGENCY.indexOf(rule.state);

const VIEWS: { value: string; label: string; has: (rule: Row) => boolean }[] = [
  { value: "", label: "Alerting", has: (rule) => rule.type !== "recording" },
  { value: "firing", label: "Firing", has: (rule) => rule.firing > 0 },
  {
    value: "unhealthy",
    label: "Unhealthy",
    has: (rule) => rule.problems.length > 0 || rule.error !== "",
  },
  { value: "disabled", label: "Disabled", has: (rule) => rule.state === "disabled" },
  { value: "recording", label: "Recording", has: (rule) => rule.type === "recording" },
];

function NameCell({ rule }: { rule: Row }) {
  const [view] = useParam("state");
  // Lateness is a whole group's, and would be repeated on each of its rows.
  const own = rule.problems.find(({ code }) => code !== "runs_late");
  const problem =
    rule.error || (own ?? (view === "unhealthy" ? rule.problems[0] : undefined))?.text;
  return (
    <div class="cell">
      <a class="alert-name" href={ruleHref(rule)}>
        {rule.name}
      </a>
      <span class="mono muted one-line" title={rule.query}>
        {rule.query}
      </span>
      {problem && <span class="small problem clamped">{inViewerZone(problem)}</span>}
    </div>
  );
}

function columns(onChanged: () => void): Column<Row>[] {
  const tells = (rule: Row) =>
    rule.notify.join(", ") ||
    (rule.type !== "recording" && <span class="muted">by the routes</span>);
  return [
    { title: "Rule", cell: (rule) => <NameCell rule={rule} />, sort: (rule) => rule.name },
    { title: "State", cell: (rule) => <RuleBadge rule={rule} />, sort: urgencyOf },
    {
      title: "Group",
      wide: true,
      cell: (rule) => <span class="nowrap">{rule.group}</span>,
      sort: (rule) => rule.group,
    },
    { title: "Tells", wide: true, cell: (rule) => <span class="nowrap">{tells(rule)}</span> },
    {
      title: "",
      wide: true,
      cell: (rule) => (
        <div class="row row-actions">
          <FileBadge file={rule.file} />
          <DisableButton small rule={rule} onDone={onChanged} />
        </div>
      ),
    },
  ];
}

export function NewRuleButton() {
  return (
    <LinkButton needs="alerting" kind="primary" icon="plus" href={href("/rules/new")}>
      New rule
    </LinkButton>
  );
}

function NoRules() {
  const packs = (
    <LinkButton needs="alerting" href={href("/rules/packs")}>
      Apply a pack
    </LinkButton>
  );
  return (
    <Empty
      icon="rules"
      title="No rules yet"
      action={[
        packs,
        <LinkButton needs="alerting" href={href("/rules/yaml")}>
          Import a rule file
        </LinkButton>,
      ]}
    >
      A rule watches a metric and tells people when it crosses a threshold. Packs are ready-made
      rules for GPUs, training, inference and Kubernetes.
    </Empty>
  );
}

export function RulesPage() {
  const [view, setView] = useParam("state");
  const [search, setSearch] = useParam("q");
  const [group, setGroup] = useParam("group");
  const rules = useLoad((signal) => listRules({ group }, signal), [group]);
  // It reads a week of series for each rule, which is too much for every refresh.
  const problems = useLoad((signal) => loadProblems("", signal), [], { everyMs: 60_000 });
  const words = search.toLowerCase().split(/\s+/);
  const found = (rules.data ?? [])
    .filter((rule) =>
      words.every((word) =>
        `${rule.name} ${rule.group} ${rule.query}`.toLowerCase().includes(word),
      ),
    )
    .map((rule) => ({ ...rule, problems: problems.data?.get(rule.id) ?? [] }))
    .sort((a, b) => Math.min(urgencyOf(a), 3) - Math.min(urgencyOf(b), 3));
  const options = VIEWS.map(({ value, label, has }) => {
    const count = found.filter(has).length;
    return { value, label: count ? `${label} · ${formatCount(count)}` : label };
  });
  const rows = found.filter((rule) => VIEWS.find((each) => each.value === view)?.has(rule));
  const checking = view === "unhealthy" && problems.loading;
  return (
    <Page title="Rules" actions={<NewRuleButton />}>
      <RuleTabs current="Rules" />
      <div class="row">
        <Segmented label="Which rules" value={view} onValue={setView} options={options} />
        <SearchInput label="Search rules" value={search} onValue={setSearch} />
        {group && <FilterChip text={`group ${group}`} onRemove={() => setGroup("")} />}
      </div>
      <ErrorNote
        error={problems.error && `The rules' health is unknown: ${problems.error}`}
        retry={problems.reload}
      />
      <Loaded from={rules}>
        {(all) => (
          <Card flush>
            {rows.length > 0 ? (
              <Table
                label="Rules"
                rows={rows}
                rowKey={(rule) => rule.id}
                columns={columns(rules.reload)}
              />
            ) : all.length === 0 && !group ? (
              <NoRules />
            ) : (
              <Empty icon="search" title={checking ? "Checking the rules…" : "No rule matches"} />
            )}
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
