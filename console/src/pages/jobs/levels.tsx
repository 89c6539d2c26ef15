// The pages of one job, pod, node or card.
import type { ComponentChildren } from "preact";
import type { Span } from "../../api/prometheus";
import { sharedLabels } from "../../format/labels";
import { plural } from "../../format/values";
import { useLoad } from "../../load";
import { RangePicker, rangeParams, useRange } from "../../range";
import { href, useLocation } from "../../router";
import { Card, LabelList, Loaded, Note, Page, Table, type Column } from "../../ui";
import { FiringHere } from "../shared/alert-lines";
import {
  IDENTITY,
  NAME_OF,
  looseMatchers,
  oneOfEach,
  pick,
  useLinker,
  useScope,
  type Kind,
  type Scope,
} from "../shared/identity";
import { ReadingStats } from "../shared/reading-stats";
import { quantityColumn, type Reading } from "../shared/readings";
import { ThingLink, WhichOne, namespaceColumn } from "../shared/thing-link";
import { CardPanel, Remarks } from "./card-panel";
import { CARD_QUANTITIES, holderName, loadCards } from "./cards";
import { StandardCharts, TrainingCharts } from "./charts";
import { HolderTable, loadHolders } from "./holders";
import { GPUS, GPU_MEMORY, HEALTH, POWER, SM, TEMPERATURE, USE } from "./quantities";

const HEADLINE = [GPUS, USE, GPU_MEMORY, TEMPERATURE, POWER, HEALTH];

function useInScope<T>(
  scope: Scope,
  ask: (matchers: string[], span: Span, signal: AbortSignal) => Promise<T>,
) {
  const { span, key } = useRange();
  return useLoad((signal) => ask(scope.matchers, span, signal), [key, ...scope.matchers]);
}

interface LevelFrameProps {
  level: Kind;
  scope: Scope;
  /** The readings that fit the scope. They may be of several things, if it is not exact. */
  found: readonly Reading[] | undefined;
  children: ComponentChildren;
}

function LevelFrame({ level, scope, found = [], children }: LevelFrameProps) {
  const link = useLinker();
  const things = oneOfEach(level, found).map((row) => ({
    ...row,
    labels: pick(row.labels, IDENTITY[level]),
  }));
  const isKnown = things.length === 1;
  const shared = isKnown ? sharedLabels(found.map((row) => row.labels)) : {};
  const labels = { ...(level === "node" ? pick(shared, IDENTITY.node) : shared), ...scope.labels };
  const exact = scope.exact || isKnown;
  const crumb = (above: Kind) => ({
    label: NAME_OF[above](labels),
    href: link(above, labels, exact),
  });
  const crumbs = [
    { label: "Jobs", href: href("/jobs", rangeParams(useLocation().params)) },
    ...(level !== "job" && labels.training_job ? [crumb("job")] : []),
    ...(level === "card" && (labels.pod ?? labels.node)
      ? [crumb(labels.pod ? "pod" : "node")]
      : []),
  ];
  const isNamed = Object.keys(labels).length > 0;
  const omit = ["__name__", "training_job", "pod", "gpu", "node"];
  return (
    <Page
      title={isNamed ? NAME_OF[level](labels) : `Every ${level}`}
      crumbs={crumbs}
      subtitle={
        <div class="row">
          <LabelList labels={labels} omit={omit} />
          {level !== "node" && labels.node && (
            <a class="small" href={link("node", labels, exact)}>
              All cards of {labels.node}
            </a>
          )}
        </div>
      }
      actions={<RangePicker />}
    >
      {things.length > 1 ? (
        <WhichOne kind={level} rows={things} />
      ) : (
        <>
          {isNamed && <FiringHere matchers={looseMatchers(level, { labels, exact })} />}
          {children}
        </>
      )}
    </Page>
  );
}

function Headline({ level, reading }: { level: Kind; reading: Reading | undefined }) {
  if (reading && !reading.ended) {
    return (
      <ReadingStats reading={reading} quantities={level === "card" ? CARD_QUANTITIES : HEADLINE} />
    );
  }
  return <Note tone="neutral">This {level} has no GPU series at the end of the time range.</Note>;
}

export function JobPage() {
  const scope = useScope("job");
  const load = useInScope(scope, (...asked) =>
    Promise.all([loadHolders("job", ...asked), loadHolders("pod", ...asked), loadCards(...asked)]),
  );
  return (
    <LevelFrame level="job" scope={scope} found={load.data?.[0]}>
      <Loaded from={load}>
        {([[job], pods, cards]) => (
          <>
            <Headline level="job" reading={job} />
            <CardPanel cards={cards} />
            {pods.length > 0 && (
              <Card
                title={plural(pods.length, pods.some(({ labels }) => labels.pod) ? "pod" : "node")}
                flush
              >
                <HolderTable level="pod" rows={pods} />
              </Card>
            )}
            <TrainingCharts kind="job" scope={scope} />
            <StandardCharts scope={scope} grains={["job", "pod", "card"]} whole="job" />
          </>
        )}
      </Loaded>
    </LevelFrame>
  );
}

export function PodPage() {
  const scope = useScope("pod");
  const load = useInScope(scope, (...asked) =>
    Promise.all([loadHolders("pod", ...asked), loadCards(...asked)]),
  );
  return (
    <LevelFrame level="pod" scope={scope} found={load.data?.[0]}>
      <Loaded from={load}>
        {([[pod], cards]) => (
          <>
            <Headline level="pod" reading={pod} />
            <CardPanel cards={cards} />
            <StandardCharts scope={scope} grains={["pod", "card"]} whole="pod" />
            <TrainingCharts kind="pod" scope={scope} />
          </>
        )}
      </Loaded>
    </LevelFrame>
  );
}

export function NodePage() {
  const scope = useScope("node");
  const load = useInScope(scope, loadCards);
  return (
    <LevelFrame level="node" scope={scope} found={load.data}>
      <Loaded from={load}>
        {(cards) => (
          <>
            {cards.length > 0 ? (
              <CardPanel cards={cards} />
            ) : (
              <Headline level="node" reading={undefined} />
            )}
            <StandardCharts scope={scope} grains={["card"]} />
          </>
        )}
      </Loaded>
    </LevelFrame>
  );
}

/** What each holder of a shared card does with its part. */
function CardHolders({ holders }: { holders: readonly Reading[] }) {
  const columns: Column<Reading>[] = [
    {
      title: "Holder",
      cell: (row) => (
        <ThingLink
          kind={row.labels.pod ? "pod" : "job"}
          row={row}
          name={row.labels.pod ?? holderName(row)}
        />
      ),
    },
    { title: "Job", wide: true, cell: holderName },
    namespaceColumn(holders),
    quantityColumn(USE, { meter: true }),
    quantityColumn(GPU_MEMORY),
    quantityColumn(SM, { wide: true }),
  ];
  return (
    <Card title={plural(holders.length, "holder")} flush>
      <Table label="Holders" rows={holders} rowKey={(row) => row.key} columns={columns} />
    </Card>
  );
}

export function CardPage() {
  const scope = useScope("card");
  const load = useInScope(scope, loadCards);
  return (
    <LevelFrame level="card" scope={scope} found={load.data}>
      <Loaded from={load}>
        {(holders) => (
          <>
            <Remarks cards={holders} />
            {holders[0] && holders.length > 1 ? (
              <>
                <ReadingStats reading={holders[0]} quantities={[TEMPERATURE, POWER, HEALTH]} />
                <CardHolders holders={holders} />
              </>
            ) : (
              <Headline level="card" reading={holders[0]} />
            )}
            <StandardCharts scope={scope} grains={["card"]} whole="card" />
          </>
        )}
      </Loaded>
    </LevelFrame>
  );
}
