// The report of allocated and idle GPU-hours.
import { rpc, type Labels } from "../../api/client";
import { viewerZone } from "../../format/zones";
import { formatValue } from "../../format/values";
import { useLoad, type Load } from "../../load";
import { useRange, type Range } from "../../range";
import { Card, Empty, Loaded, Note, Stat, Table, type Column } from "../../ui";
import { IDENTITY, keyOf, useLinker } from "../shared/identity";
import { Meter } from "../shared/meter";
import { JobsFrame } from "./frame";

interface GpuHours {
  dimensions: Labels;
  allocated_hours: number;
  idle_hours: number;
  idle_percent: number;
}

export interface GpuHoursReport {
  total: GpuHours;
  jobs: GpuHours[];
  namespaces: GpuHours[];
  hours_of_day: GpuHours[];
  truncated: boolean;
}

const DEFAULT_RANGE = "1d";

export function formatHours(hours: number | undefined): string {
  return hours?.toLocaleString(undefined, { maximumFractionDigits: hours < 100 ? 1 : 0 }) ?? "–";
}

export function useGpuHours({ span, key }: Range): Load<GpuHoursReport> {
  const [start, end] = [span.startMs, span.endMs].map((ms) => new Date(ms).toISOString());
  const ask = (signal: AbortSignal) =>
    rpc<GpuHoursReport>("MetricService/GetGpuHours", { start, end, zone: viewerZone }, signal);
  return useLoad(ask, [key]);
}

function HoursTable({ level, rows }: { level: "job" | "namespace"; rows: readonly GpuHours[] }) {
  const link = useLinker();
  const manyClusters = rows.some(
    ({ dimensions }) => dimensions.cluster !== rows[0]?.dimensions.cluster,
  );
  const namespaceOf = ({ dimensions }: GpuHours) =>
    [manyClusters && dimensions.cluster, dimensions.namespace].filter(Boolean).join(" / ") || "–";
  const figure = (title: string, field: "allocated_hours" | "idle_hours"): Column<GpuHours> => ({
    title,
    numeric: true,
    sort: (row) => row[field],
    cell: (row) => formatHours(row[field]),
  });
  const job: Column<GpuHours> = {
    title: "Job",
    sort: (row) => row.dimensions.training_job,
    cell: ({ dimensions }) => <a href={link("job", dimensions)}>{dimensions.training_job}</a>,
  };
  const columns: Column<GpuHours>[] = [
    ...(level === "job" ? [job] : []),
    { title: "Namespace", wide: level === "job", sort: namespaceOf, cell: namespaceOf },
    figure("Allocated", "allocated_hours"),
    figure("Idle", "idle_hours"),
    {
      title: "Idle share",
      numeric: true,
      sort: (row) => row.idle_percent,
      cell: (row) => (
        <Meter share={row.idle_percent / 100}>{formatValue(row.idle_percent, "percent", 2)}</Meter>
      ),
    },
  ];
  return (
    <Card title={`By ${level}`} flush>
      <Table
        label={`GPU-hours by ${level}`}
        rows={rows}
        rowKey={(row) => keyOf(row.dimensions, IDENTITY.job)}
        columns={columns}
        pageSize={20}
        sortParam={`sort_${level}`}
      />
    </Card>
  );
}

function HoursOfDay({ hours }: { hours: readonly GpuHours[] }) {
  const most = Math.max(...hours.map((hour) => hour.allocated_hours));
  const height = (amount: number) => ({ height: `${(amount / most) * 100}%` });
  const key = (
    <div class="row heat-key muted small">
      <span>
        <i class="hours-busy" /> busy
      </span>
      <span>
        <i class="hours-idle" /> idle
      </span>
    </div>
  );
  return (
    <Card title={`By hour of the day, in ${viewerZone}`} actions={key}>
      <ol class="day-bars">
        {hours.map(({ allocated_hours, idle_hours }, hour) => {
          const about = `${hour}:00: ${formatHours(idle_hours)} idle of ${formatHours(allocated_hours)} GPU-hours`;
          return (
            <li key={hour} title={about} aria-label={about}>
              <div class="day-bar">
                <div class="hours-busy" style={height(allocated_hours - idle_hours)} />
                <div class="hours-idle" style={height(idle_hours)} />
              </div>
              {hour % 3 === 0 && hour}
            </li>
          );
        })}
      </ol>
    </Card>
  );
}

export function GpuHoursPage() {
  const report = useGpuHours(useRange(DEFAULT_RANGE));
  return (
    <JobsFrame range={DEFAULT_RANGE}>
      <Loaded from={report}>
        {({ total, jobs, namespaces, hours_of_day, truncated }) =>
          total.allocated_hours === 0 ? (
            <Card>
              <Empty icon="clock" title="No job held a card in this time range">
                The report is made from the series that the gpu pack records.
              </Empty>
            </Card>
          ) : (
            <>
              <div class="stats">
                <Stat
                  label="Allocated"
                  value={formatHours(total.allocated_hours)}
                  detail="GPU-hours that jobs held"
                />
                <Stat
                  label="Idle"
                  value={formatHours(total.idle_hours)}
                  detail="held, but hardly used"
                />
                <Stat label="Idle share" value={formatValue(total.idle_percent, "percent")} />
              </div>
              {truncated && <Note>The lists have only those with the most idle hours.</Note>}
              <div class="halves">
                <HoursTable level="job" rows={jobs} />
                <HoursTable level="namespace" rows={namespaces} />
              </div>
              <HoursOfDay hours={hours_of_day} />
            </>
          )
        }
      </Loaded>
    </JobsFrame>
  );
}
