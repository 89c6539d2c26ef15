// Service-level objectives: what is left of each budget, and how fast it goes.
import type { Labels } from "../../api/client";
import { QueryChart } from "../../chart";
import { matcher } from "../../format/labels";
import { formatValue } from "../../format/values";
import { useLoad } from "../../load";
import { RangePicker, rangeParams, useRange } from "../../range";
import { href, useLocation } from "../../router";
import {
  Card,
  Empty,
  LabelList,
  LinkButton,
  Loaded,
  Note,
  Page,
  Stat,
  Table,
  type Column,
} from "../../ui";
import { FiringHere } from "../shared/alert-lines";
import { Meter } from "../shared/meter";
import { select } from "../shared/readings";
import { budgetTone, BURN, goodPercent, loadBudgets, REMAINING, type Budget } from "./budgets";

/** In a URL, this goes before the names of an objective's `by` labels. */
const LABEL_PREFIX = "by.";

const formatShare = (percent: number | undefined) => formatValue(percent, "percent", 5);
const formatBurn = (burn: number | undefined) =>
  burn === undefined ? "no events" : `${formatValue(Math.round(burn * 100) / 100)}×`;
const toMatchers = (labels: Labels) =>
  Object.entries(labels).map(([name, value]) => matcher(name, value));

function useBudgets(matchers: readonly string[]) {
  const { span, key } = useRange();
  return useLoad((signal) => loadBudgets(matchers, span.endMs, signal), [key, ...matchers]);
}

function RemainingCell({ row }: { row: Budget }) {
  const { remainingPercent } = row;
  if (remainingPercent === undefined) return <span class="muted">no data</span>;
  const text = formatValue(remainingPercent, "percent");
  const tone = budgetTone(row);
  return (
    <Meter share={remainingPercent / 100}>
      {tone ? <span class={`toned tone-${tone}`}>{text}</span> : text}
    </Meter>
  );
}

function BudgetTable({ rows }: { rows: readonly Budget[] }) {
  const range = rangeParams(useLocation().params);
  const link = ({ name, group, labels }: Budget) =>
    href("/objectives/show", {
      name,
      group,
      ...Object.fromEntries(Object.entries(labels).map(([key, v]) => [LABEL_PREFIX + key, v])),
      ...range,
    });
  const columns: Column<Budget>[] = [
    {
      title: "Objective",
      sort: (row) => row.key,
      cell: (row) => (
        <>
          <a href={link(row)}>
            <strong>{row.name}</strong>
          </a>{" "}
          <LabelList labels={row.labels} />
        </>
      ),
    },
    {
      title: "Target",
      wide: true,
      numeric: true,
      sort: (row) => row.targetPercent,
      cell: (row) => `${formatShare(row.targetPercent)} in ${row.window}`,
    },
    {
      title: "Good",
      wide: true,
      numeric: true,
      sort: goodPercent,
      cell: (row) => formatShare(goodPercent(row)),
    },
    {
      title: "Budget left",
      numeric: true,
      sort: (row) => row.remainingPercent,
      cell: (row) => <RemainingCell row={row} />,
    },
    {
      title: "Burn now",
      wide: true,
      numeric: true,
      sort: (row) => row.burn,
      cell: (row) => formatBurn(row.burn),
    },
  ];
  return (
    <Table
      label="Objectives"
      rows={rows}
      rowKey={(row) => row.key}
      columns={columns}
      pageSize={25}
    />
  );
}

export function ObjectivesPage() {
  const create = (
    <LinkButton needs="alerting" kind="primary" icon="plus" href={href("/objectives/edit")}>
      New objective
    </LinkButton>
  );
  return (
    <Page title="Objectives" actions={[<RangePicker key="range" />, create]}>
      <FiringHere matchers={[matcher("objective", "", "!=")]} />
      <Loaded from={useBudgets([])}>
        {(rows) =>
          rows.length === 0 ? (
            <Card>
              <Empty icon="gauge" title="No objectives at this time">
                An objective says what share of a service's requests should be good. It gets a
                budget for the rest, and alerts when that goes too fast. A new one shows here after
                its first check.
              </Empty>
            </Card>
          ) : (
            <Card flush>
              <BudgetTable rows={rows} />
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

function BudgetStats({ row }: { row: Budget }) {
  return (
    <div class="stats">
      <Stat
        label="Budget left"
        value={formatValue(row.remainingPercent, "percent")}
        detail={`of the bad events allowed in ${row.window}`}
        tone={budgetTone(row)}
      />
      <Stat
        label="Good events"
        value={formatShare(goodPercent(row))}
        detail={`the target is ${formatShare(row.targetPercent)}`}
      />
      <Stat
        label="Burn now"
        value={formatBurn(row.burn)}
        detail="at 1× the budget just lasts"
        tone={(row.burn ?? 0) > 1 ? "warning" : undefined}
      />
    </div>
  );
}

function BudgetCharts({ matchers }: { matchers: readonly string[] }) {
  const line = (metric: string, name: string) => ({
    expr: select(metric, matchers),
    name: () => name,
  });
  const burns = [
    line(BURN, "now"),
    line("objective:fast_burn", "for the fast alert"),
    line("objective:slow_burn", "for the slow alert"),
  ];
  const events = [line("objective:total:rate", "all"), line("objective:bad:rate", "bad")];
  return (
    <div class="grid">
      <QueryChart title="Budget left" unit="percent" expr={[line(REMAINING, "budget left")]} />
      <QueryChart title="Burn" unit="none" expr={burns} />
      <QueryChart title="Events" unit="per-second" expr={events} />
    </div>
  );
}

export function ObjectivePage() {
  const { params } = useLocation();
  const [name, group] = [params.get("name") ?? "", params.get("group") ?? ""];
  const labels = Object.fromEntries(
    [...params]
      .filter(([key]) => key.startsWith(LABEL_PREFIX))
      .map(([key, value]) => [key.slice(LABEL_PREFIX.length), value]),
  );
  const own = toMatchers({ objective: name, objective_group: group });
  const isShown = (row: Budget) =>
    Object.keys({ ...labels, ...row.labels }).every((key) => row.labels[key] === labels[key]);
  return (
    <Page
      title={name || "Objective"}
      crumbs={[{ label: "Objectives", href: href("/objectives", rangeParams(params)) }]}
      subtitle={<LabelList labels={labels} />}
      actions={
        <>
          <RangePicker />
          <LinkButton icon="rules" href={href("/rules", { group })}>
            Rules
          </LinkButton>
          <LinkButton needs="alerting" icon="edit" href={href("/objectives/edit", { name, group })}>
            Edit
          </LinkButton>
        </>
      }
    >
      <FiringHere matchers={toMatchers({ ...labels, objective: name })} />
      <Loaded from={useBudgets(own)}>
        {(rows) => {
          const row = rows.find(isShown);
          if (row?.remainingPercent !== undefined) return <BudgetStats row={row} />;
          if (rows.some((each) => each.remainingPercent !== undefined))
            return <BudgetTable rows={rows} />;
          return (
            <Note tone="neutral">This objective has no data at the end of the time range.</Note>
          );
        }}
      </Loaded>
      <BudgetCharts matchers={[...own, ...toMatchers(labels)]} />
    </Page>
  );
}
