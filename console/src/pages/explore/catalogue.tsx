// Every metric, with its type, unit and dimensions.
import { rpcPages } from "../../api/client";
import { listMetrics, type MetricDescription } from "../../api/metrics";
import { selector } from "../../format/labels";
import { formatCount, plural } from "../../format/values";
import { useDebounced, useLoad } from "../../load";
import { href, useParam } from "../../router";
import { Card, Empty, LinkButton, Loaded, SearchInput, Select, Table, type Column } from "../../ui";
import { ExploreFrame, QueryLink } from "./frame";

const MAX_METRICS = 1000;

interface Namespaces {
  namespaces: { name: string; metric_count: number }[];
  next_page_token: string;
}

const typeOf = ({ type }: MetricDescription) =>
  type
    .replace(/^METRIC_TYPE_(UNKNOWN)?/, "")
    .replace("_", " ")
    .toLowerCase();

/** Rates and levels that their exporters may declare to be counters. */
const NO_COUNTER =
  /_per_second$|^DCGM_(FI_PROF_\w+_(BYTES|ACTIVE|RATIO)|FI_DEV_(NVLINK_BANDWIDTH_\w+|COUNT)|EXP_\w+_COUNT)$/;

/** What one most likely wants to see of a metric. */
function firstQuery(metric: MetricDescription): string {
  const series = selector({ __name__: metric.name });
  if (metric.name.endsWith("_bucket") && metric.dimensions.includes("le")) {
    return `histogram_quantile(0.95, sum by (le) (rate(${series}[5m])))`;
  }
  if (NO_COUNTER.test(metric.name)) return series;
  const type = typeOf(metric);
  const isTally = ["histogram", "summary"].includes(type) && /_(sum|count)$/.test(metric.name);
  const isNative = type === "histogram" && !isTally && !metric.name.endsWith("_created");
  if (isNative) return `sum(rate(${series}[5m]))`;
  const isCounter = type === "counter" || (type === "" && metric.name.endsWith("_total"));
  return isCounter || isTally ? `rate(${series}[5m])` : series;
}

const COLUMNS: Column<MetricDescription>[] = [
  {
    title: "Metric",
    sort: (metric) => metric.name,
    cell: (metric) => (
      <div class="wrap">
        <QueryLink expr={firstQuery(metric)}>{metric.name}</QueryLink>
        <div class="muted small">{metric.help}</div>
      </div>
    ),
  },
  { title: "Type", wide: true, sort: typeOf, cell: typeOf },
  { title: "Unit", wide: true, sort: (metric) => metric.unit, cell: (metric) => metric.unit },
  {
    title: "Dimensions",
    wide: true,
    cell: (metric) => <span class="muted small">{metric.dimensions.join(", ")}</span>,
  },
  {
    title: "",
    numeric: true,
    cell: ({ name }) => (
      <LinkButton
        needs="alerting"
        kind="quiet"
        small
        icon="bell"
        title={`Alert on ${name}`}
        href={href("/rules/new", { metric: name })}
      />
    ),
  },
];

export function CataloguePage() {
  const [typed, setSearch] = useParam("search");
  const [prefix, setPrefix] = useParam("prefix");
  const search = useDebounced(typed.trim());
  const metrics = useLoad(
    (signal) => listMetrics({ search, metric_namespace: prefix }, signal, MAX_METRICS),
    [search, prefix],
    { everyMs: 60_000 },
  );
  const namespaces = useLoad(
    (signal) => rpcPages<Namespaces>("MetricService/ListNamespaces", {}, signal, 1),
    [],
    { everyMs: 60_000 },
  );
  const prefixes = (namespaces.data?.[0]?.namespaces ?? []).map(({ name, metric_count }) => ({
    value: name,
    label: `${name} (${formatCount(metric_count)})`,
  }));
  return (
    <ExploreFrame>
      <div class="row">
        <SearchInput label="Search metrics" value={typed} onValue={setSearch} />
        <Select
          aria-label="Prefix"
          value={prefix}
          onValue={setPrefix}
          options={[{ value: "", label: "Any prefix" }, ...prefixes]}
        />
      </div>
      <Loaded from={metrics}>
        {(rows) => (
          <Card
            flush
            title={
              rows.length < MAX_METRICS
                ? plural(rows.length, "metric")
                : `The first ${plural(rows.length, "metric")}`
            }
          >
            {rows.length > 0 ? (
              <Table
                label="Metrics"
                rows={rows}
                rowKey={(metric) => metric.name}
                columns={COLUMNS}
                pageSize={50}
              />
            ) : search || prefix ? (
              <Empty icon="search" title="No metric matches" />
            ) : (
              <Empty
                title="This workspace has no metrics yet"
                action={<LinkButton href={href("/")}>Send the first sample</LinkButton>}
              />
            )}
          </Card>
        )}
      </Loaded>
    </ExploreFrame>
  );
}
