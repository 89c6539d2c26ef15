// Is anything wrong?
import { rpc, type Labels } from "../../api/client";
import { getData } from "../../api/prometheus";
import { formatCount, formatValue, plural } from "../../format/values";
import { useLoad } from "../../load";
import type { AlertList } from "../../oncall/api";
import { href } from "../../router";
import { Card, Loaded, Page, Stat } from "../../ui";
import { AlertLines, listFiring } from "../shared/alert-lines";
import { ChartGrid, type ChartSpec } from "../shared/chart-grid";
import { FirstSample } from "./first-sample";
import { loadIngest, type Ingest } from "./ingest";
import { OnCallCard } from "./on-call";
import { ProblemsCard, ProblemsStat, listProblems } from "./problems";
import {
  GivenUpNotices,
  NothingListed,
  UnhealthyRules,
  loadGivenUp,
  type RuleHealth,
} from "./troubles";

const ALERTS_SHOWN = 8;
/** Checking rules runs their queries, so it is not done at every refresh. */
const RULE_CHECK_EVERY_MS = 60_000;

function trend(title: string, metric: string, label: string): ChartSpec {
  return {
    title,
    queries: [{ metric, expr: metric, name: (labels: Labels) => labels[label] ?? "" }],
  };
}

const TRENDS = [
  trend("GPU use by job", "job:gpu_utilization_percent", "training_job"),
  trend("Temperature by job", "job:temperature_celsius", "training_job"),
  trend("Latency P95 by model", "model:latency_p95_seconds", "model_name"),
];

function FiringStat({ firing, isHealthy }: { firing: AlertList | undefined; isHealthy: boolean }) {
  const levels = (["critical", "warning", "info"] as const).filter(
    (level) => firing?.by_level[level],
  );
  const detail = levels
    .map((level) => `${formatCount(firing?.by_level[level] ?? 0)} ${level}`)
    .join(", ");
  return (
    <Stat
      label="Firing"
      value={firing ? formatCount(firing.total) : "–"}
      detail={firing && (detail || (isHealthy && "all quiet"))}
      tone={firing?.by_standing.open ? levels[0] : undefined}
      href={href("/alerts")}
    />
  );
}

function IngestStat({ ingest }: { ingest: Ingest | undefined }) {
  return (
    <Stat
      label="Ingest, all workspaces"
      value={formatValue(ingest?.samplesPerSecond, "per-second")}
      detail={
        ingest &&
        `${ingest.isRecent ? "samples" : "mean since start"}, in ${formatValue(ingest.activeSeries)} series`
      }
      href={href("/explore/cardinality")}
    />
  );
}

export function OverviewPage() {
  const firing = useLoad((signal) => listFiring([], ALERTS_SHOWN, signal), []);
  const problems = useLoad(listProblems, []);
  const givenUp = useLoad(loadGivenUp, []);
  const ingest = useLoad(loadIngest, []).data;
  const labels = useLoad((signal) => getData<string[]>("labels?limit=1", signal), []).data;
  const health = useLoad((signal) => rpc<RuleHealth>("InsightService/CheckRules", {}, signal), [], {
    everyMs: RULE_CHECK_EVERY_MS,
  });
  const hasProblems = Boolean(problems.error ?? problems.data?.problems.length);
  const isHealthy = problems.data !== undefined && !hasProblems && !problems.stale && !firing.stale;
  const unhealthy = health.data?.rules_unhealthy;
  const isEmpty = labels?.length === 0;
  const isUnused =
    isEmpty && !firing.data?.total && !givenUp.data?.length && !health.data?.rules_checked;
  return (
    <Page title="Overview">
      <ProblemsCard load={problems} />
      <div class="stats">
        <FiringStat firing={firing.data} isHealthy={isHealthy} />
        <ProblemsStat load={problems} />
        <Stat
          label="Unhealthy rules"
          value={formatValue(unhealthy)}
          detail={health.data && `of ${plural(health.data.rules_checked, "rule")}`}
          tone={unhealthy ? "warning" : undefined}
          href={href("/rules", { state: "unhealthy" })}
        />
        <IngestStat ingest={ingest} />
      </div>
      <OnCallCard />
      {isEmpty && <FirstSample />}
      {!isUnused && (
        <>
          <Card title="Firing now" flush actions={<a href={href("/alerts")}>All alerts</a>}>
            <Loaded from={firing}>
              {({ alerts }) =>
                alerts.length > 0 ? (
                  <AlertLines alerts={alerts} />
                ) : (
                  <NothingListed isHealthy={isHealthy}>
                    {firing.stale
                      ? "Nothing was firing at the last answer."
                      : hasProblems
                        ? "Nothing is firing, but a problem above may be hiding alerts."
                        : "Nothing is firing."}
                  </NothingListed>
                )
              }
            </Loaded>
          </Card>
          <div class="halves">
            <GivenUpNotices load={givenUp} isHealthy={isHealthy} />
            <UnhealthyRules load={health} isHealthy={isHealthy} />
          </div>
          <ChartGrid title="Trends" charts={TRENDS} matchers={[]} />
        </>
      )}
    </Page>
  );
}
