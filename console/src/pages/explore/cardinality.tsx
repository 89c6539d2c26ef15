// Where the series come from.
import { getData } from "../../api/prometheus";
import { matcher, quote, selector } from "../../format/labels";
import { formatCount, formatValue } from "../../format/values";
import { useLoad, useLoadOnce } from "../../load";
import { Button, Card, Empty, Loaded, Note, Stat, Table, type Column } from "../../ui";
import { listProblems } from "../overview/problems";
import { Meter } from "../shared/meter";
import { ExploreFrame, QueryLink } from "./frame";

interface Count {
  name: string;
  value: number;
}

interface Cardinality {
  headStats: { numSeries: number; numLabelPairs: number };
  seriesCountByMetricName: Count[];
  labelValueCountByLabelName: Count[];
  memoryInBytesByLabelName: Count[];
  seriesCountByLabelValuePair: Count[];
}

interface CountsProps {
  title: string;
  heads: [name: string, value: string];
  counts: readonly Count[];
  /** A query that shows more of one row. */
  explain: (name: string) => string;
  format?: (value: number) => string;
}

function Counts({ title, heads, counts, explain, format = formatCount }: CountsProps) {
  const most = counts[0]?.value ?? 1;
  const columns: Column<Count>[] = [
    {
      title: heads[0],
      cell: ({ name }) => (
        <QueryLink expr={explain(name)} view="table">
          {name}
        </QueryLink>
      ),
    },
    {
      title: heads[1],
      numeric: true,
      cell: ({ value }) => <Meter share={value / most}>{format(value)}</Meter>,
    },
  ];
  return (
    <Card title={title} flush>
      <Table
        label={title}
        rows={counts}
        rowKey={({ name }) => name}
        columns={columns}
        pageSize={10}
      />
    </Card>
  );
}

const byValue = (label: string) =>
  `sort_desc(count by (${quote(label)}) ({${matcher(label, "", "!=")}}))`;

function byMetric(pair: string): string {
  const [name = "", ...value] = pair.split("=");
  return `sort_desc(count by (__name__) ({${matcher(name, value.join("="))}}))`;
}

/** The metrics that are kept from growing near a limit. */
function Refusals() {
  const problems = useLoad(listProblems, []).data?.problems ?? [];
  return (
    <>
      {problems
        .filter(({ code, other_workspace }) => code.startsWith("series_") && !other_workspace)
        .map(({ text }) => (
          <Note key={text} tone="critical">
            {text}
          </Note>
        ))}
    </>
  );
}

export function CardinalityPage() {
  // It reads the labels of every series, so it is not live.
  const load = useLoadOnce((signal) => getData<Cardinality>("status/tsdb?limit=100", signal), []);
  const again = (
    <Button icon="refresh" onClick={load.reload}>
      Count again
    </Button>
  );
  return (
    <ExploreFrame actions={again}>
      <Refusals />
      <Loaded from={load}>
        {(data) =>
          data.headStats.numSeries === 0 ? (
            <Card>
              <Empty icon="chart" title="This workspace has no recent series" />
            </Card>
          ) : (
            <>
              <div class="stats">
                <Stat
                  label="Series"
                  value={formatCount(data.headStats.numSeries)}
                  detail="with samples today, in UTC, or in the last two hours"
                />
                <Stat
                  label="Label pairs"
                  value={formatCount(data.headStats.numLabelPairs)}
                  detail="distinct name=value"
                />
              </div>
              <div class="halves">
                <Counts
                  title="Metrics with the most series"
                  heads={["Metric", "Series"]}
                  counts={data.seriesCountByMetricName}
                  explain={(name) => selector({ __name__: name })}
                />
                <Counts
                  title="Labels with the most values"
                  heads={["Label", "Values"]}
                  counts={data.labelValueCountByLabelName}
                  explain={byValue}
                />
                <Counts
                  title="Commonest label pairs"
                  heads={["Pair", "Series"]}
                  counts={data.seriesCountByLabelValuePair}
                  explain={byMetric}
                />
                <Counts
                  title="Labels with the most text"
                  heads={["Label", "Size"]}
                  counts={data.memoryInBytesByLabelName}
                  explain={byValue}
                  format={(bytes) => formatValue(bytes, "bytes")}
                />
              </div>
            </>
          )
        }
      </Loaded>
    </ExploreFrame>
  );
}
