// What is scraped, and how that goes.
import type { Labels } from "../api/client";
import { getData } from "../api/prometheus";
import { selector, seriesName } from "../format/labels";
import { formatCount, formatValue } from "../format/values";
import { useLoad } from "../load";
import { href, useParam } from "../router";
import {
  Badge,
  Card,
  CodeBlock,
  Empty,
  LabelList,
  Loaded,
  Note,
  Page,
  SearchInput,
  Segmented,
  Select,
  Table,
  Time,
  type Column,
} from "../ui";

interface Target {
  labels: Labels;
  scrapePool: string;
  scrapeUrl: string;
  health: "up" | "down" | "unknown";
  lastError: string;
  lastWarning?: string;
  lastScrape: string;
  lastScrapeDuration: number;
  lastSamples?: number;
}

interface Dropped {
  discoveredLabels: Labels;
  scrapePool: string;
  error?: string;
}

interface Targets {
  activeTargets: Target[];
  droppedTargets: Dropped[];
  droppedTargetCounts: Record<string, number>;
  discoveryErrors?: { scrapePool: string; error: string }[];
}

const TONES = { down: "critical", unknown: "neutral", up: "ok" } as const;
const urgency = ({ health }: Target) => Object.keys(TONES).indexOf(health);

const ACTIVE_COLUMNS: Column<Target>[] = [
  {
    title: "State",
    sort: urgency,
    cell: ({ health }) => <Badge tone={TONES[health]}>{health}</Badge>,
  },
  {
    title: "Target",
    sort: (target) => target.scrapeUrl,
    cell: ({ labels, scrapeUrl, lastError, lastWarning }) => (
      <div class="line-text">
        <a class="mono" href={href("/explore", { expr: selector({ ...labels, __name__: "up" }) })}>
          {scrapeUrl}
        </a>
        {lastError && <span class="toned tone-critical small">{lastError}</span>}
        {lastWarning && <span class="toned tone-warning small">{lastWarning}</span>}
      </div>
    ),
  },
  { title: "Labels", wide: true, cell: ({ labels }) => <LabelList labels={labels} /> },
  {
    title: "Samples",
    numeric: true,
    wide: true,
    sort: (target) => target.lastSamples,
    cell: (target) => formatValue(target.lastSamples),
  },
  {
    title: "Took",
    numeric: true,
    wide: true,
    sort: (target) => target.lastScrapeDuration,
    cell: (target) => formatValue(target.lastScrapeDuration || undefined, "seconds"),
  },
  {
    title: "Scraped",
    numeric: true,
    sort: (target) => Date.parse(target.lastScrape),
    cell: ({ lastScrape }) =>
      Date.parse(lastScrape) > 0 ? <Time ms={Date.parse(lastScrape)} ago /> : "not yet",
  },
];

const DROPPED_COLUMNS: Column<Dropped>[] = [
  { title: "Job", sort: (target) => target.scrapePool, cell: (target) => target.scrapePool },
  { title: "Discovered labels", cell: (target) => <LabelList labels={target.discoveredLabels} /> },
  { title: "Why", cell: (target) => target.error || "Dropped by relabelling" },
];

const EXAMPLE =
  'scrape_configs:\n  - job_name: node\n    static_configs: [{targets: ["localhost:9100"]}]';

/** In Kubernetes each job may drop thousands, so the server searches them. */
const MAX_DROPPED = 200;

function DroppedList({ job, search }: { job: string; search: string }) {
  const query = new URLSearchParams({
    state: "dropped",
    scrapePool: job,
    search: search.trim(),
    limit: String(MAX_DROPPED),
  }).toString();
  const load = useLoad((signal) => getData<Targets>(`targets?${query}`, signal), [query]);
  return (
    <>
      {load.data?.droppedTargets.length === MAX_DROPPED && (
        <Note>These are the first {MAX_DROPPED}. Choose a job, or search, to see others.</Note>
      )}
      <Loaded from={load}>
        {({ droppedTargets }) => (
          <Card flush>
            {droppedTargets.length > 0 ? (
              <Table
                label="Dropped targets"
                rows={droppedTargets}
                rowKey={(one) => JSON.stringify(one)}
                columns={DROPPED_COLUMNS}
              />
            ) : (
              <Empty icon="search" title="No target matches" />
            )}
          </Card>
        )}
      </Loaded>
    </>
  );
}

function TargetList({ activeTargets, droppedTargetCounts }: Targets) {
  const [state, setState] = useParam("state", "all");
  const [job, setJob] = useParam("job");
  const [search, setSearch] = useParam("search");
  const passes = (pool: string, ...texts: string[]) =>
    (!job || pool === job) && texts.join(" ").toLowerCase().includes(search.trim().toLowerCase());
  const active = activeTargets
    .filter((one) => passes(one.scrapePool, one.scrapeUrl, seriesName(one.labels), one.lastError))
    .sort((a, b) => urgency(a) - urgency(b));
  const dropped = Object.entries(droppedTargetCounts)
    .filter(([pool]) => !job || pool === job)
    .reduce((sum, [, count]) => sum + count, 0);
  const having = (health: string) =>
    active.filter((one) => health === "all" || one.health === health);
  const states = ["All", "Down", "Up", "Dropped"].map((name) => ({
    value: name.toLowerCase(),
    label: `${name} ${formatCount(name === "Dropped" ? dropped : having(name.toLowerCase()).length)}`,
  }));
  const jobs = Object.keys(droppedTargetCounts);
  return (
    <>
      <div class="row">
        <Segmented label="State" value={state} onValue={setState} options={states} />
        <Select
          aria-label="Job"
          value={job}
          onValue={setJob}
          options={[{ value: "", label: "Every job" }, ...jobs]}
        />
        <SearchInput label="Search targets" value={search} onValue={setSearch} />
      </div>
      {state === "dropped" ? (
        <DroppedList job={job} search={search} />
      ) : (
        <Card flush>
          {having(state).length > 0 ? (
            <Table
              label="Targets"
              rows={having(state)}
              rowKey={(one) => one.scrapeUrl + selector(one.labels)}
              columns={ACTIVE_COLUMNS}
            />
          ) : (
            <Empty icon="search" title="No target matches" />
          )}
        </Card>
      )}
    </>
  );
}

export function TargetsPage() {
  const load = useLoad((signal) => getData<Targets>("targets?state=active", signal), []);
  return (
    <Page title="Targets">
      {load.data?.discoveryErrors?.map(({ scrapePool, error }) => (
        <Note key={scrapePool + error} tone="warning">
          Discovery for <strong>{scrapePool}</strong> fails: {error}
        </Note>
      ))}
      <Loaded from={load}>
        {(targets) =>
          targets.activeTargets.length > 0 ||
          Object.values(targets.droppedTargetCounts).some((count) => count > 0) ? (
            <TargetList {...targets} />
          ) : (
            <Card>
              <Empty
                icon="target"
                title="Nothing is scraped in this workspace"
                action={<CodeBlock text={EXAMPLE} />}
              >
                Samples that are pushed need no target. To scrape an exporter, add it to tocsin.yml:
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
