// The noisiest rules, each person's pages, and the time to acknowledge.
import { rpc, type Int64 } from "../../api/client";
import { formatDuration, TIME_FORMATS } from "../../format/time";
import { formatCount } from "../../format/values";
import { viewerZone } from "../../format/zones";
import { useLoad } from "../../load";
import { href, useParam } from "../../router";
import { Card, Empty, Loaded, Note, Page, Segmented, Stat, Table, type Column } from "../../ui";

interface Acknowledgements {
  count: number;
  median_ms: Int64;
  p90_ms: Int64;
  longest_ms: Int64;
}

interface Counts {
  pages: number;
  night_pages: number;
  acknowledged: Acknowledgements;
}

type RuleRow = Counts & { name: string; times_fired: number };
type PersonRow = Counts & { name: string; zone: string; nights: number };

interface Report extends Counts {
  start_ms: Int64;
  end_ms: Int64;
  times_fired: number;
  unacknowledged: number;
  paged_no_one: number;
  rules: RuleRow[];
  people: PersonRow[];
  history_starts_ms?: Int64;
}

const PERIODS = [
  { value: "week", label: "Last 7 days", start: "now-7d", end: "now" },
  { value: "before", label: "The week before", start: "now-14d", end: "now-7d" },
  { value: "month", label: "Last 30 days", start: "now-30d", end: "now" },
] as const;

function count<Row>(title: string, of: (row: Row) => number, wide = false): Column<Row> {
  return { title, cell: (row) => formatCount(of(row)), sort: of, numeric: true, wide };
}

const medianOf = ({ acknowledged }: Counts) =>
  acknowledged.count > 0 ? Number(acknowledged.median_ms) : undefined;

const fullTime = (ms: Int64) => TIME_FORMATS.anyYear.format(Number(ms));

const shownWait = (ms: number | undefined) => (ms === undefined ? "–" : formatDuration(ms));

const PAGES = [
  count<Counts>("Pages", (row) => row.pages),
  count<Counts>("At night", (row) => row.night_pages),
];

const WAITS: Column<Counts>[] = [
  count("Acknowledged", (row) => row.acknowledged.count, true),
  {
    title: "Median to acknowledge",
    cell: (row) => shownWait(medianOf(row)),
    sort: medianOf,
    numeric: true,
    wide: true,
  },
];

const RULE_COLUMNS: Column<RuleRow>[] = [
  { title: "Rule", cell: (row) => row.name, sort: (row) => row.name },
  ...PAGES,
  count("Fired", (row) => row.times_fired),
  ...WAITS,
];

const PERSON_COLUMNS: Column<PersonRow>[] = [
  {
    title: "Who",
    cell: ({ name, zone }) => (
      <>
        <a href={href("/history", { contact: name })}>{name}</a>{" "}
        <span class="muted small">{zone}</span>
      </>
    ),
    sort: (row) => row.name,
  },
  ...PAGES,
  count("Nights", (row) => row.nights),
  ...WAITS,
];

function Totals({ report }: { report: Report }) {
  const { acknowledged, unacknowledged } = report;
  return (
    <div class="stats">
      <Stat
        label="Pages"
        value={formatCount(report.pages)}
        detail={`${formatCount(report.night_pages)} at night`}
      />
      <Stat
        label="Alerts"
        value={formatCount(report.times_fired)}
        detail={`${formatCount(report.paged_no_one)} paged no one`}
      />
      <Stat
        label="Acknowledged"
        value={formatCount(acknowledged.count)}
        detail={`${formatCount(unacknowledged)} paged and unacknowledged`}
      />
      <Stat
        label="Median to acknowledge"
        value={shownWait(medianOf(report))}
        detail={
          acknowledged.count > 0
            ? `90% within ${formatDuration(Number(acknowledged.p90_ms))}; longest ${formatDuration(Number(acknowledged.longest_ms))}`
            : undefined
        }
      />
    </div>
  );
}

function Tables({ report }: { report: Report }) {
  if (report.rules.length === 0) {
    return (
      <Card>
        <Empty icon="clock" title="No alert fired, and no one was paged in this time" />
      </Card>
    );
  }
  const byName = (row: { name: string }) => row.name;
  return (
    <>
      <Card flush title="Noisiest rules">
        <Table
          label="Noisiest rules"
          rows={report.rules}
          rowKey={byName}
          columns={RULE_COLUMNS}
          pageSize={10}
        />
      </Card>
      {report.people.length > 0 && (
        <Card flush title="People">
          <Table
            label="People"
            rows={report.people}
            rowKey={byName}
            columns={PERSON_COLUMNS}
            sortParam="people"
          />
        </Card>
      )}
    </>
  );
}

export function ReportPage() {
  const [chosen, choose] = useParam("period", "week");
  const { value, start, end } = PERIODS.find((each) => each.value === chosen) ?? PERIODS[0];
  const load = useLoad(
    (signal) => rpc<Report>("ReviewService/GetReport", { start, end, zone: viewerZone }, signal),
    [start, end],
    { everyMs: 60_000 },
  );
  return (
    <Page
      title="Weekly report"
      crumbs={[{ label: "History", href: href("/history") }]}
      actions={<Segmented label="Period" value={value} onValue={choose} options={PERIODS} />}
    >
      <Loaded from={load}>
        {(report) => (
          <div class="stack">
            {report.history_starts_ms !== undefined && (
              <Note tone="warning">
                History from before {fullTime(report.history_starts_ms)} is no longer kept, and is
                not counted.
              </Note>
            )}
            <Totals report={report} />
            <Tables report={report} />
            <p class="muted small">
              From {fullTime(report.start_ms)} to {fullTime(report.end_ms)}. A page is one notice of
              firing alerts that reached one person, on however many channels. Night is from 22:00
              to 07:00 in each person's zone.
            </p>
          </div>
        )}
      </Loaded>
    </Page>
  );
}
