// The pages of one job, pod, node or card.
import type { ComponentChildren } from "preact";
import type { Labels } from "../../api/client";
import type { Span } from "../../api/prometheus";
import { matcher } from "../../format/labels";
import { plural } from "../../format/values";
import { useLoad } from "../../load";
import { RangePicker, useRange } from "../../range";
import { Card, LabelList, Loaded, Note, Page } from "../../ui";
import { FiringHere } from "../shared/alert-lines";
import { ReadingStats } from "../shared/reading-stats";
import type { Reading } from "../shared/readings";
import { CardPanel } from "./card-panel";
import { CARD_QUANTITIES, loadCards } from "./cards";
import { StandardCharts, TrainingCharts } from "./charts";
import { HolderTable, loadHolders } from "./holders";
import { GPUS, GPU_MEMORY, HEALTH, POWER, TEMPERATURE, USE } from "./quantities";
import { IDENTITY, cardName, useLinker, useScope, type Level, type Scope } from "./scope";

const HEADLINE = [GPUS, USE, GPU_MEMORY, TEMPERATURE, POWER, HEALTH];

function useInScope<T>(
  scope: Scope,
  ask: (matchers: string[], span: Span, signal: AbortSignal) => Promise<T>,
) {
  const { span, key } = useRange();
  return useLoad((signal) => ask(scope.matchers, span, signal), [key, ...scope.matchers]);
}

interface LevelFrameProps {
  level: Level;
  title: string | undefined;
  /** Those of the URL, and what else is known. */
  labels: Labels;
  /** The labels by which its alerts are found. */
  alertsBy: readonly string[];
  children: ComponentChildren;
}

function LevelFrame({ level, title, labels, alertsBy, children }: LevelFrameProps) {
  const link = useLinker();
  const crumb = (above: Level, label: string | undefined) =>
    label && above !== level ? [{ label, href: link(above, labels) }] : [];
  const crumbs = [
    { label: "Jobs", href: link("fleet") },
    ...crumb("job", labels.training_job),
    ...(level === "card"
      ? labels.pod
        ? crumb("pod", labels.pod)
        : crumb("node", labels.node)
      : []),
  ];
  const matchers = alertsBy.flatMap((name) => (labels[name] ? matcher(name, labels[name]) : []));
  const omit = ["__name__", "training_job", "pod", "gpu", "node"];
  return (
    <Page
      title={title ?? `Every ${level}`}
      crumbs={crumbs}
      subtitle={
        <div class="row">
          <LabelList labels={labels} omit={omit} />
          {level !== "node" && labels.node && (
            <a class="small" href={link("node", labels)}>
              All cards of {labels.node}
            </a>
          )}
        </div>
      }
      actions={<RangePicker />}
    >
      {matchers.length > 0 && <FiringHere matchers={matchers} />}
      {children}
    </Page>
  );
}

function Headline({ level, reading }: { level: Level; reading: Reading | undefined }) {
  if (reading && !reading.ended) {
    return (
      <ReadingStats reading={reading} quantities={level === "card" ? CARD_QUANTITIES : HEADLINE} />
    );
  }
  return <Note tone="neutral">This {level} has no GPU series at the end of the time range.</Note>;
}

export function JobPage() {
  const scope = useScope(IDENTITY.job);
  const load = useInScope(scope, (...asked) =>
    Promise.all([loadHolders("job", ...asked), loadHolders("pod", ...asked), loadCards(...asked)]),
  );
  return (
    <LevelFrame
      level="job"
      title={scope.labels.training_job}
      labels={scope.labels}
      alertsBy={["training_job"]}
    >
      <Loaded from={load}>
        {([[job], pods, cards]) => (
          <>
            <Headline level="job" reading={job} />
            <CardPanel cards={cards} />
            {pods.length > 0 && (
              <Card title={plural(pods.length, "pod")} flush>
                <HolderTable level="pod" rows={pods} />
              </Card>
            )}
            <TrainingCharts scope={scope} />
            <StandardCharts scope={scope} grains={["job", "pod", "card"]} whole="job" />
          </>
        )}
      </Loaded>
    </LevelFrame>
  );
}

export function PodPage() {
  const scope = useScope(IDENTITY.pod);
  const load = useInScope(scope, (...asked) =>
    Promise.all([loadHolders("pod", ...asked), loadCards(...asked)]),
  );
  return (
    <LevelFrame
      level="pod"
      title={scope.labels.pod}
      labels={{ ...load.data?.[0][0]?.labels, ...scope.labels }}
      alertsBy={["pod"]}
    >
      <Loaded from={load}>
        {([[pod], cards]) => (
          <>
            <Headline level="pod" reading={pod} />
            <CardPanel cards={cards} />
            <StandardCharts scope={scope} grains={["pod", "card"]} whole="pod" />
            <TrainingCharts scope={scope} />
          </>
        )}
      </Loaded>
    </LevelFrame>
  );
}

export function NodePage() {
  const scope = useScope(IDENTITY.node);
  const load = useInScope(scope, loadCards);
  return (
    <LevelFrame level="node" title={scope.labels.node} labels={scope.labels} alertsBy={["node"]}>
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

export function CardPage() {
  const scope = useScope(IDENTITY.card);
  const load = useInScope(scope, loadCards);
  const labels = { ...load.data?.[0]?.labels, ...scope.labels };
  return (
    <LevelFrame level="card" title={cardName(labels)} labels={labels} alertsBy={["node", "gpu"]}>
      <Loaded from={load}>
        {([card]) => (
          <>
            <Headline level="card" reading={card} />
            <StandardCharts scope={scope} grains={["card"]} whole="card" />
          </>
        )}
      </Loaded>
    </LevelFrame>
  );
}
