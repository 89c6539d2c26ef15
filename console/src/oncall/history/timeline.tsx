import { useState } from "preact/hooks";
import { plural } from "../../format/values";
import { useLoadOnce } from "../../load";
import { Dialog, Loaded, Time } from "../../ui";
import { episodeHref } from "../alerts/episode";
import { KeyLabels } from "../alerts/key-labels";
import type { HistoryEvent, Subject } from "../api";
import { ruleHref } from "../rules/rule-state";
import { foldDeliveries, readHistory, type EventWords } from "./events";
import { ruleName } from "./names";

const SUBJECTS_SHOWN = 2;
const MOST_SUBJECTS = 2000;

type PickLabel = (name: string, value: string) => void;

interface SubjectsProps {
  event: HistoryEvent;
  onPick: PickLabel;
}

function SubjectLines({ subjects, event, onPick }: SubjectsProps & { subjects: Subject[] }) {
  return (
    <>
      {subjects.map((subject, index) => (
        <div key={index} class="key-labels">
          <a href={subject.id ? episodeHref(subject, event) : ruleHref({ id: subject.rule })}>
            {subject.labels.alertname ?? (ruleName(subject.rule) || "Alert")}
          </a>
          <KeyLabels labels={subject.labels} among={subjects.slice(0, 20)} onPick={onPick} />
        </div>
      ))}
    </>
  );
}

/** `filter` is that of the request which found the event, since it narrows the event's alerts. */
function AllSubjects({ event, filter, onPick }: SubjectsProps & { filter: object }) {
  const { time_ms, kind, contact, channel, notice_id, reason, alerts, alert_count } = event;
  const load = useLoadOnce(async (signal) => {
    if (alerts.length === alert_count) return alerts;
    const time = new Date(Number(time_ms)).toISOString();
    const request = {
      ...filter,
      start: time,
      end: time,
      kinds: [kind],
      contact,
      alerts_per_event: MOST_SUBJECTS,
    };
    const { events } = await readHistory(request, signal);
    const same = events.find(
      (other) =>
        other.notice_id === notice_id &&
        other.channel === channel &&
        other.reason === reason &&
        other.alerts[0]?.id === alerts[0]?.id,
    );
    return same?.alerts ?? alerts;
  }, []);
  return (
    <Loaded from={load}>
      {(subjects) => (
        <div class="subjects">
          <SubjectLines subjects={subjects} event={event} onPick={onPick} />
          {subjects.length < alert_count && (
            <p class="muted">
              Search to find the other {plural(alert_count - subjects.length, "alert")}.
            </p>
          )}
        </div>
      )}
    </Loaded>
  );
}

/** With `onPickLabel`, each event also says which alerts it is about. */
export function Timeline({
  events,
  onPickLabel,
  filter = {},
}: {
  events: readonly HistoryEvent[];
  onPickLabel?: PickLabel;
  filter?: object;
}) {
  const [opened, open] = useState<HistoryEvent & EventWords>();
  const pickAndClose: PickLabel = (name, value) => {
    open(undefined);
    onPickLabel?.(name, value);
  };
  return (
    <>
      <ol class={onPickLabel ? "timeline with-subjects" : "timeline"} aria-label="Events">
        {foldDeliveries(events).map((event, index) => (
          <li key={`${event.time_ms}/${index}`} class={`tone-${event.tone}`}>
            <span class="when muted small">
              <Time ms={event.time_ms} />
            </span>
            <div class="what">
              <div>{event.title}</div>
              {event.detail && <div class="muted small">{event.detail}</div>}
            </div>
            {onPickLabel && (
              <div class="subjects">
                <SubjectLines
                  subjects={event.alerts.slice(0, SUBJECTS_SHOWN)}
                  event={event}
                  onPick={onPickLabel}
                />
                {event.alert_count > SUBJECTS_SHOWN && (
                  <div>
                    <button type="button" class="link small" onClick={() => open(event)}>
                      and {plural(event.alert_count - SUBJECTS_SHOWN, "more alert")}
                    </button>
                  </div>
                )}
              </div>
            )}
          </li>
        ))}
      </ol>
      {opened && (
        <Dialog
          wide
          title={`${opened.title}: ${plural(opened.alert_count, "alert")}`}
          onClose={() => open(undefined)}
        >
          <AllSubjects event={opened} filter={filter} onPick={pickAndClose} />
        </Dialog>
      )}
    </>
  );
}
