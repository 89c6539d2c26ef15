// PromQL. The URL has the queries that were run; what is still being typed is a draft.
import { useEffect, useState } from "preact/hooks";
import { isClassicBucket } from "../../api/histogram";
import { useAlone, useRangeCache } from "../../chart";
import { download } from "../../download";
import { PromqlEditor } from "../../editor";
import { samplesToCsv } from "../../format/csv";
import { plural } from "../../format/values";
import { useLoad } from "../../load";
import { RangePicker, useRange, type Range } from "../../range";
import { refreshNow } from "../../refresh";
import { href, setParams, useLocation, useParam } from "../../router";
import { Button, Card, Empty, ErrorNote, LinkButton, Loaded, Note, Segmented } from "../../ui";
import { ExploreFrame } from "./frame";
import {
  RESULT_CHART,
  ResultGraph,
  ResultTable,
  allSamples,
  runQuery,
  type Outcome,
} from "./results";

const MAX_QUERIES = 8;
const VIEWS = [
  { value: "graph", label: "Graph" },
  { value: "heat", label: "Heat map" },
  { value: "table", label: "Table" },
];

interface QueriesProps {
  ran: readonly string[];
  outcomes: readonly Outcome[];
  onRun: () => void;
}

function Queries({ ran, outcomes, onRun }: QueriesProps) {
  const ranKey = JSON.stringify(ran.length > 0 ? ran : [""]);
  const [drafts, setDrafts] = useState(() => JSON.parse(ranKey) as string[]);
  useEffect(() => setDrafts(JSON.parse(ranKey) as string[]), [ranKey]);
  const run = (texts: readonly string[]) => {
    setParams({ expr: texts.filter((text) => text.trim()) }, { push: true });
    onRun();
  };
  const remove = (index: number) => {
    const rest = drafts.filter((_, i) => i !== index);
    setDrafts(rest);
    run(rest);
  };
  return (
    <div class="queries">
      {drafts.map((draft, i) => {
        const outcome = outcomes.find(({ expr }) => expr === draft);
        return (
          <div key={i} class="queries">
            <div class="query-row">
              <PromqlEditor
                label={i === 0 ? "Query" : `Query ${i + 1}`}
                placeholder="A metric's name or a PromQL query"
                value={draft}
                onValue={(text) => setDrafts(drafts.map((old, at) => (at === i ? text : old)))}
                onRun={() => run(drafts)}
                error={outcome?.error}
              />
              {drafts.length > 1 && (
                <Button
                  kind="quiet"
                  icon="close"
                  title={`Remove query ${i + 1}`}
                  onClick={() => remove(i)}
                />
              )}
              {i === 0 && (
                <Button kind="primary" onClick={() => run(drafts)}>
                  Run
                </Button>
              )}
            </div>
            <ErrorNote error={outcome?.error} />
            {outcome?.notes.map((note) => (
              <Note key={note}>{note}</Note>
            ))}
          </div>
        );
      })}
      <div class="row">
        <Button
          kind="quiet"
          small
          icon="plus"
          disabled={drafts.length >= MAX_QUERIES}
          onClick={() => setDrafts([...drafts, ""])}
        >
          Add a query
        </Button>
        <span class="spacer" />
        <span class="muted small wide-only">
          <kbd>Enter</kbd> runs · <kbd>Shift</kbd> <kbd>Enter</kbd> new line · <kbd>Ctrl</kbd>{" "}
          <kbd>Space</kbd> completes
        </span>
      </div>
    </div>
  );
}

function Results({ outcomes, range }: { outcomes: readonly Outcome[]; range: Range }) {
  const [view, setView] = useParam("view", "graph");
  const [alone] = useAlone(RESULT_CHART);
  const isTable = outcomes.some(({ samples }) => samples);
  const count = outcomes
    .flatMap(({ graph, samples, histograms }) => [
      graph?.series,
      graph?.histograms,
      samples,
      histograms,
    ])
    .reduce((total, list) => total + (list?.length ?? 0), 0);
  // Native histograms are a heat map anyway.
  const hasBuckets = outcomes.some(({ graph, samples }) =>
    (graph?.series ?? samples)?.some(isClassicBucket),
  );
  const views = VIEWS.filter(({ value }) => value !== "heat" || hasBuckets || view === "heat");
  const failed = outcomes.every(({ error }) => error);
  const actions = (
    <>
      {outcomes.length === 1 && !failed && (
        <LinkButton
          needs="alerting"
          kind="quiet"
          small
          icon="bell"
          href={href("/rules/new", { expr: outcomes[0]?.expr })}
        >
          Alert on this
        </LinkButton>
      )}
      <Button
        kind="quiet"
        small
        icon="download"
        disabled={count === 0}
        onClick={() =>
          download(
            "query.csv",
            samplesToCsv(allSamples(outcomes, view === "heat", alone)),
            "text/csv",
          )
        }
      >
        CSV
      </Button>
      <Segmented label="View" value={view} onValue={setView} options={views} />
    </>
  );
  return (
    <Card
      title={isTable ? plural(count, "row") : plural(count, "series", "series")}
      actions={actions}
      flush={isTable}
    >
      {count === 0 ? (
        <Empty icon="search" title={failed ? "The query did not run" : "Nothing matches"}>
          {!failed &&
            (isTable
              ? "A table shows the end of the time range; the graph shows all of it."
              : "Try a longer time range, or fewer labels.")}
        </Empty>
      ) : isTable ? (
        <ResultTable outcomes={outcomes} />
      ) : (
        <ResultGraph
          outcomes={outcomes}
          range={range}
          asHeatMap={view === "heat" && !outcomes.some(({ graph }) => graph?.paired)}
        />
      )}
    </Card>
  );
}

export function ExplorePage() {
  const ran = useLocation().params.getAll("expr").filter(Boolean).slice(0, MAX_QUERIES);
  const [view] = useParam("view", "graph");
  const cache = useRangeCache(ran);
  const range = useRange();
  const load = useLoad(
    (signal) => Promise.all(ran.map((expr) => runQuery(expr, view, range.span, cache, signal))),
    [range.key, view, ...ran],
  );
  return (
    <ExploreFrame actions={<RangePicker />}>
      <Queries
        ran={ran}
        outcomes={load.data ?? []}
        onRun={() => {
          cache.clear();
          refreshNow();
        }}
      />
      {ran.length > 0 ? (
        <Loaded from={load.data?.length ? load : { ...load, data: undefined }}>
          {(outcomes) => <Results outcomes={outcomes} range={range} />}
        </Loaded>
      ) : (
        <Card>
          <Empty
            icon="chart"
            title="Ask anything of your metrics"
            action={<LinkButton href={href("/explore/metrics")}>Browse the metrics</LinkButton>}
          >
            Start typing, and the names of metrics, labels and functions are offered.
          </Empty>
        </Card>
      )}
    </ExploreFrame>
  );
}
