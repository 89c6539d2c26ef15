// The page of allocated and idle GPU-hours, and of their cost.
import { viewerZone } from "../../format/zones";
import { formatValue } from "../../format/values";
import { useRange } from "../../range";
import { useParam } from "../../router";
import { Card, Empty, Loaded, Note, Stat } from "../../ui";
import { JobsFrame } from "./frame";
import { formatHours, formatMoney, useGpuHours, type GpuHours } from "./hours-report";
import { HoursTable, LabelChoice, LabelTable } from "./hours-tables";

const DEFAULT_RANGE = "1d";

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
  const [label, setLabel] = useParam("by");
  const report = useGpuHours(useRange(DEFAULT_RANGE), label);
  return (
    <JobsFrame range={DEFAULT_RANGE}>
      <LabelChoice label={label} onLabel={setLabel} />
      <Loaded from={report}>
        {({ total, jobs, namespaces, groups, hours_of_day, truncated, currency }) =>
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
                <Stat
                  label="Cost"
                  value={currency ? formatMoney(total.cost, currency) : "–"}
                  detail={
                    currency
                      ? `${formatMoney(total.idle_cost, currency)} of it idle`
                      : "the gpu pack has no prices"
                  }
                />
              </div>
              {currency && total.unpriced_hours >= 0.05 && (
                <Note>
                  {formatHours(total.unpriced_hours)} GPU-hours had no price in the gpu pack, and
                  are not in the cost.
                </Note>
              )}
              {label && <LabelTable label={label} rows={groups} currency={currency} />}
              {truncated && <Note>The lists have only those with the most idle hours.</Note>}
              <div class={currency ? "stack" : "halves"}>
                <HoursTable level="job" rows={jobs} currency={currency} />
                <HoursTable level="namespace" rows={namespaces} currency={currency} />
              </div>
              <HoursOfDay hours={hours_of_day} />
            </>
          )
        }
      </Loaded>
    </JobsFrame>
  );
}
