// All the jobs and cards of a workspace.
import { formatCount, formatValue, plural } from "../../format/values";
import { useLoad } from "../../load";
import { rangeParams, useRange } from "../../range";
import { href, useLocation, useParam } from "../../router";
import { Badge, Card, Empty, Icon, Loaded, SearchInput, Stat, type Column } from "../../ui";
import { alertTone, listFiring } from "../shared/alert-lines";
import {
  EVERYTHING,
  IDENTITY,
  NAME_OF,
  isAbout,
  keyOf,
  oneOfEach,
  useLinker,
} from "../shared/identity";
import { PackHelp } from "../shared/pack-help";
import { formatQuantity, toneOf, type Quantity, type Reading } from "../shared/readings";
import { CardPanel } from "./card-panel";
import { isInUse, isMissing, loadCards, type GpuCard } from "./cards";
import { StandardCharts } from "./charts";
import { JobsFrame } from "./frame";
import { formatHours, formatMoney, useGpuHours, type GpuHoursReport } from "./hours-report";
import { HolderTable, loadHolders } from "./holders";
import { GPU_PACK, IDLE, POWER, TEMPERATURE, USE } from "./quantities";

/** Only so many alerts, the most urgent, are marked on their jobs. */
const MAX_ALERTS = 500;

const sum = (rows: readonly Reading[], { name }: Quantity) =>
  rows.reduce((total, { values }) => total + (values[name] ?? 0), 0);

/** Each card counts once, with the mean of its holders. */
function meanUse(cards: readonly GpuCard[]): number {
  const byCard = new Map<string, GpuCard[]>();
  for (const card of cards.filter(({ values }) => USE.name in values)) {
    const key = keyOf(card.labels, IDENTITY.card);
    byCard.set(key, [...(byCard.get(key) ?? []), card]);
  }
  return (
    [...byCard.values()].reduce((total, own) => total + sum(own, USE) / own.length, 0) / byCard.size
  );
}

interface FleetProps {
  jobs: readonly Reading[];
  hours: GpuHoursReport | undefined;
}

function FleetStats({ jobs, cards, hours }: FleetProps & { cards: readonly GpuCard[] }) {
  const link = useLinker();
  const hoursLink = href("/jobs/hours", {
    ...rangeParams(useLocation().params),
    range: useRange().last,
  });
  const count = (some: readonly GpuCard[]) => oneOfEach("card", some).length;
  const having = ({ name }: Quantity) =>
    oneOfEach(
      "card",
      cards.filter(({ values }) => name in values),
    );
  const missing = count(cards.filter(isMissing));
  const celsius = (card?: GpuCard) => card?.values[TEMPERATURE.name];
  const [hottest] = having(TEMPERATURE).sort((a, b) => (celsius(b) ?? 0) - (celsius(a) ?? 0));
  return (
    <div class="stats">
      <Stat
        label="Cards in use"
        value={`${formatCount(count(cards.filter(isInUse)))} of ${formatCount(count(cards))}`}
        detail={`${formatValue(sum(jobs, IDLE))} of them idle${missing ? `, ${formatCount(missing)} missing` : ""}`}
        tone={missing ? "critical" : undefined}
      />
      {having(USE).length > 0 && (
        <Stat
          label="GPU use"
          value={formatQuantity(USE, meanUse(cards))}
          detail="mean of all cards"
        />
      )}
      {hottest && (
        <Stat
          label="Hottest card"
          value={formatQuantity(TEMPERATURE, celsius(hottest))}
          tone={toneOf(TEMPERATURE, celsius(hottest))}
          detail={NAME_OF.card(hottest.labels)}
          href={link("card", hottest.labels)}
        />
      )}
      {having(POWER).length > 0 && (
        <Stat
          label="Power"
          value={formatQuantity(POWER, sum(having(POWER), POWER))}
          detail={plural(having(POWER).length, "card")}
        />
      )}
      <Stat
        label="Idle GPU-hours"
        value={formatHours(hours?.total.idle_hours)}
        detail={
          hours &&
          `of ${formatHours(hours.total.allocated_hours)} in this range${hours.currency && `, for ${formatMoney(hours.total.idle_cost, hours.currency)}`}`
        }
        href={hoursLink}
      />
    </div>
  );
}

function JobList({ jobs, hours }: FleetProps) {
  const [search, setSearch] = useParam("search");
  const rows = jobs.filter(({ key }) => key.toLowerCase().includes(search.trim().toLowerCase()));
  const idle = new Map(
    hours?.jobs.map((job) => [keyOf(job.dimensions, IDENTITY.job), job.idle_hours]),
  );
  const firing = useLoad((signal) => listFiring(['training_job!=""'], MAX_ALERTS, signal), []);
  const mark = ({ labels }: Reading) => {
    const [first, ...others] = (firing.data?.alerts ?? []).filter((alert) =>
      isAbout(alert.labels, "job", labels),
    );
    return (
      first && (
        <a href={href(`/alerts/${first.id}`)} aria-label={`Alert ${first.labels.alertname}`}>
          <Badge tone={alertTone(first)}>
            <Icon name="bell" />
            <span class="wide-only">{first.labels.alertname}</span>
            {others.length > 0 && ` +${others.length}`}
          </Badge>
        </a>
      )
    );
  };
  const idleHours: Column<Reading> = {
    title: "Idle hours",
    numeric: true,
    sort: ({ key }) => idle.get(key),
    cell: ({ key }) => formatHours(idle.get(key)),
  };
  return (
    <Card
      title={plural(jobs.length, "job")}
      flush
      actions={
        jobs.length > 0 && <SearchInput label="Find a job" value={search} onValue={setSearch} />
      }
    >
      {rows.length > 0 ? (
        <HolderTable level="job" rows={rows} more={[idleHours]} mark={mark} />
      ) : jobs.length > 0 ? (
        <Empty title="No job matches" />
      ) : (
        <Empty title="No job holds a card">
          Jobs are known by the pod or job labels of the exporter's series, and from
          kube-state-metrics.
        </Empty>
      )}
    </Card>
  );
}

export function FleetPage() {
  const range = useRange();
  const hours = useGpuHours(range).data;
  const fleet = useLoad(
    (signal) =>
      Promise.all([loadHolders("job", [], range.span, signal), loadCards([], range.span, signal)]),
    [range.key],
  );
  return (
    <JobsFrame range="1h">
      <Loaded from={fleet}>
        {([jobs, cards]) =>
          jobs.length + cards.length === 0 ? (
            <PackHelp pack={GPU_PACK} />
          ) : (
            <>
              <FleetStats jobs={jobs} cards={cards} hours={hours} />
              <JobList jobs={jobs} hours={hours} />
              <CardPanel cards={cards} />
              <StandardCharts
                scope={EVERYTHING}
                grains={jobs.length > 0 ? ["job", "card"] : ["card"]}
              />
            </>
          )
        }
      </Loaded>
    </JobsFrame>
  );
}
