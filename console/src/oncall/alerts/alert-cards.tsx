// The parts of an alert's page.
import { useState } from "preact/hooks";
import { rpc } from "../../api/client";
import { useLoad } from "../../load";
import { href } from "../../router";
import { Button, Card, Empty, Loaded } from "../../ui";
import type { Alert, Why } from "../api";
import { Facts } from "../definitions";
import { Findings } from "../findings";
import { Timeline } from "../history/timeline";
import { readHistory } from "../history/events";
import { sentenceCase, webAddress } from "../words";
import { summaryOf } from "./alert-list";
import type { Episode } from "./episode";

/** A text in which web addresses, and nothing else, are links. */
export function LinkedText({ text }: { text: string }) {
  const pieces = text.split(/(\bhttps?:\/\/[^\s<>"]*[^\s<>".,;:!?)'])/i).map((piece) => {
    const address = webAddress(piece);
    return address === undefined ? (
      piece
    ) : (
      <a href={address} target="_blank" rel="noopener noreferrer">
        {piece}
      </a>
    );
  });
  return <span class="prose">{pieces}</span>;
}

export function WhatToDo({ alert }: { alert: Alert }) {
  const { action, ...others } = alert.annotations;
  const notes = Object.entries(others).filter(([, text]) => text !== summaryOf(alert));
  if (!alert.rule && alert.generator_url) notes.push(["source", alert.generator_url]);
  if (!action && notes.length === 0) return null;
  const facts = notes
    .sort()
    .map(
      ([name, text]) =>
        [sentenceCase(name.replace(/_url$/, "")), <LinkedText text={text} />] as const,
    );
  return (
    <Card title={action ? "What to do" : "Notes"}>
      <div class="rows">
        {action && (
          <p class="advice">
            <LinkedText text={action} />
          </p>
        )}
        {facts.length > 0 && <Facts facts={Object.fromEntries(facts)} />}
      </div>
    </Card>
  );
}

/** `revision` changes whenever the alert does. */
interface StoryProps {
  id: string;
  episode: Episode;
  revision: string;
}

/** The last moment that belongs to an earlier episode; empty for the latest one. */
const closeOf = ({ nextStartMs }: Episode) =>
  nextStartMs === undefined ? "" : new Date(nextStartMs - 1).toISOString();

export function WhyCard({ id, episode, revision }: StoryProps) {
  const time = closeOf(episode);
  const why = useLoad(
    (signal) => rpc<Why>("InsightService/Why", { alert: id, time }, signal),
    [id, time, revision],
  );
  return (
    <Card title="Why">
      <Loaded from={why}>
        {({ findings, alerts }) => (
          <Findings
            findings={[...findings, ...(alerts.find((story) => story.id === id)?.findings ?? [])]}
          />
        )}
      </Loaded>
    </Card>
  );
}

// History has no index but time, so the search goes back only far enough to see it become pending.
const TIMELINE_LEAD_MS = 6 * 3_600_000;
const TIMELINE_EVENTS = 40;

export function TimelineCard({ id, episode, revision }: StoryProps) {
  const start = new Date(Math.max(0, episode.startMs - TIMELINE_LEAD_MS)).toISOString();
  const end = closeOf(episode);
  const [page_size, setPageSize] = useState(TIMELINE_EVENTS);
  const history = useLoad(
    (signal) => readHistory({ alert: id, start, end, page_size }, signal),
    [id, start, end, page_size, revision],
  );
  return (
    <Card
      title="Timeline"
      actions={<a href={href("/history", { alert: id, range: "90d" })}>All its history</a>}
    >
      <Loaded from={history}>
        {({ events, next_page_token }) =>
          events.length === 0 ? (
            <Empty title="Nothing is recorded yet" />
          ) : (
            <div class="rows">
              <Timeline events={events} />
              {next_page_token && (
                <div class="row">
                  <span class="muted small">These are the newest events.</span>
                  <Button small onClick={() => setPageSize(page_size * 4)}>
                    Show earlier ones
                  </Button>
                </div>
              )}
            </div>
          )
        }
      </Loaded>
    </Card>
  );
}
