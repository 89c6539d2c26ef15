// Where a notice leads: what is wrong, what to do, and who knows.
import { formatDuration } from "../../format/time";
import { guessUnit } from "../../format/values";
import { useLoad } from "../../load";
import { useLinker } from "../../pages/shared/identity";
import { href, navigate, useParam, type PageProps } from "../../router";
import {
  Badge,
  Card,
  Empty,
  ErrorNote,
  LabelList,
  levelTone,
  LinkButton,
  Loaded,
  Note,
  Page,
  Time,
} from "../../ui";
import { listRules, type Alert, type RuleStatus } from "../api";
import { endingText } from "../history/events";
import { formatMatcher } from "../matchers";
import { ruleHref } from "../rules/rule-state";
import { valueText } from "../words";
import { AcknowledgeButton, AcknowledgedButtons } from "./acknowledge";
import { LinkedText, TimelineCard, WhatToDo, WhyCard } from "./alert-cards";
import { AlertChart } from "./alert-chart";
import { AlertBadges, alertName, silenceHref, summaryOf } from "./alert-list";
import { loadEpisode, type Episode } from "./episode";
import { OBVIOUS_LABELS } from "./key-labels";
import { Recipients } from "./recipients";

interface LiveProps {
  alert: Alert;
  onChanged: () => void;
}

function Actions({ alert, onChanged }: LiveProps) {
  const { id, acknowledgement } = alert;
  return (
    <div class="row alert-actions">
      {acknowledgement ? (
        <AcknowledgedButtons alert={alert} onDone={onChanged} />
      ) : (
        alert.standing !== "pending" && (
          <AcknowledgeButton kind="primary" ids={[id]} onDone={onChanged} />
        )
      )}
      {alert.standing !== "silenced" && (
        <LinkButton needs="alerting" href={silenceHref(alert)}>
          Silence
        </LinkButton>
      )}
    </div>
  );
}

function Holds({ alert }: { alert: Alert }) {
  const { acknowledgement: seen, waits_for } = alert;
  return (
    <>
      {waits_for && <Note tone="neutral">No one is told until it fires. So far: {waits_for}.</Note>}
      {seen && (
        <Note tone="ok">
          Acknowledged {seen.by && `by ${seen.by}`} <Time ago ms={seen.time_ms} />
          {seen.comment && `: ${seen.comment}`}
        </Note>
      )}
      {alert.silenced_by.map((id) => (
        <Note key={id} tone="neutral">
          A silence holds its notices back.{" "}
          <a href={href(`/silences/${encodeURIComponent(id)}`)}>See the silence</a>
        </Note>
      ))}
      {alert.inhibited_by.map((match) => (
        <Note key={match} tone="neutral">
          Another alert stands for this one. <a href={href("/alerts", { match })}>See that alert</a>
        </Note>
      ))}
    </>
  );
}

function Head({
  episode,
  rule,
  onChanged,
}: {
  episode: Episode;
  rule?: RuleStatus | null;
  onChanged: () => void;
}) {
  const { live, end, labels, startMs } = episode;
  const value = valueText(
    episode.value,
    guessUnit(rule?.measures.length === 1 ? (rule.measures[0] ?? "") : ""),
  );
  const summary = live ? summaryOf(live) : undefined;
  const tone = end ? (end.how === "recovered" ? "ok" : "neutral") : levelTone(live?.level);
  const showAlike = (name: string, text: string) =>
    navigate("/alerts", { match: formatMatcher({ name, op: "=", value: text }) });
  return (
    <section class={`card alert-head tone-${tone}`} aria-label="State">
      <div class="row">
        {live ? <AlertBadges alert={live} /> : <Badge tone={tone}>ended</Badge>}
        <span class="muted">
          {end ? (
            <>
              <Time ms={startMs} /> – <Time ms={end.ms} /> ({formatDuration(end.ms - startMs)})
            </>
          ) : (
            <>
              since <Time ms={startMs} /> (<Time ago ms={startMs} />)
            </>
          )}
        </span>
        <span class="spacer" />
        {value && (
          <strong class="alert-value" title={end ? "Its value at the end" : "Its value now"}>
            {value}
          </strong>
        )}
      </div>
      {end && <p class="alert-summary">{endingText(end.how)}.</p>}
      {summary && (
        <p class="alert-summary">
          <LinkedText text={summary} />
        </p>
      )}
      <LabelList labels={labels} omit={OBVIOUS_LABELS} onPick={showAlike} />
      {live && <Holds alert={live} />}
      {live && <Actions alert={live} onChanged={onChanged} />}
    </section>
  );
}

function Unknown() {
  return (
    <Card>
      <Empty
        icon="search"
        title="There is no such alert"
        action={<LinkButton href={href("/alerts")}>Show all alerts</LinkButton>}
      >
        It may belong to another workspace, or have ended longer ago than history reaches.
      </Empty>
    </Card>
  );
}

function AlertView({ id }: { id: string }) {
  const [at] = useParam("at");
  const [ended] = useParam("ended");
  const load = useLoad((signal) => loadEpisode(id, { at, ended }, signal), [id, at, ended]);
  const { labels, rule: ruleId } = load.data ?? {};
  const rule = useLoad(
    async (signal) => (ruleId ? ((await listRules({ rule: ruleId }, signal))[0] ?? null) : null),
    [ruleId],
  );
  const linkTo = useLinker();
  const links = (
    <>
      {labels?.training_job && (
        <LinkButton icon="chip" href={linkTo("job", labels, false)}>
          Job
        </LinkButton>
      )}
      {labels?.node && labels.gpu && (
        <LinkButton icon="chip" href={linkTo("card", labels, false)}>
          Card
        </LinkButton>
      )}
      {rule.data && (
        <LinkButton icon="rules" href={ruleHref(rule.data)}>
          Rule
        </LinkButton>
      )}
    </>
  );
  return (
    <Page
      title={labels ? alertName(labels) : "Alert"}
      crumbs={[{ label: "Alerts", href: href("/alerts") }]}
      actions={links}
    >
      <Loaded from={load}>
        {(episode) => {
          if (!episode) return <Unknown />;
          const { live } = episode;
          const revision = JSON.stringify([live?.standing, live?.level, live?.acknowledgement]);
          return (
            <>
              {episode.nextStartMs !== undefined && (
                <Note tone="neutral">
                  This is an earlier episode. It began again <Time ago ms={episode.nextStartMs} />.{" "}
                  <a href={href(`/alerts/${id}`)}>See the latest</a>
                </Note>
              )}
              <Head episode={episode} rule={rule.data} onChanged={load.reload} />
              <div class="columns">
                <div class="stack">
                  {live && <WhatToDo alert={live} />}
                  {!rule.stale && <ErrorNote error={rule.error} retry={rule.reload} />}
                  {rule.data && <AlertChart episode={episode} rule={rule.data} />}
                  <WhyCard id={id} episode={episode} revision={revision} />
                </div>
                <div class="stack">
                  {live && <Recipients alert={live} />}
                  <TimelineCard id={id} episode={episode} revision={revision} />
                </div>
              </div>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

export function AlertPage({ args }: PageProps) {
  return <AlertView key={args.id} id={args.id ?? ""} />;
}
