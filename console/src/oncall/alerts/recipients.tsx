// Whom an alert has reached, and whom not.
import { rpcPages } from "../../api/client";
import { useLoad } from "../../load";
import { href } from "../../router";
import { Card, ErrorNote, Note, Time } from "../../ui";
import type { Alert, HistoryEvent, Recipient } from "../api";
import { readHistory } from "../history/events";
import { destinationOf } from "../history/names";
import { channelName, holdText } from "../words";

interface Channel {
  contact: string;
  channel: string;
}

type FailingChannel = Channel & { last_answer: string };

const isSame = (a: Channel, b: Channel) => a.contact === b.contact && a.channel === b.channel;

/** What became of the alert's notices, newest first, and the channels that fail now. */
async function loadDeliveries({ id, starts_at_ms }: Alert, signal: AbortSignal) {
  const events = async (kinds: string[]) => {
    const start = new Date(Number(starts_at_ms)).toISOString();
    return (await readHistory({ alert: id, start, kinds, page_size: 200 }, signal)).events;
  };
  // Asked for apart, as a channel that keeps failing would crowd out the rest.
  const [failures, deliveries, copies, pages] = await Promise.all([
    events(["attempt_failed", "gave_up"]),
    events(["delivered"]),
    events(["fell_back"]),
    rpcPages<{ channels: FailingChannel[]; next_page_token: string }>(
      "AlertService/ListChannels",
      { failing: true },
      signal,
    ),
  ]);
  return { failures, deliveries, copies, failing: pages.flatMap((page) => page.channels) };
}

type Deliveries = Awaited<ReturnType<typeof loadDeliveries>>;

/** Why the newest notice has not reached them; undefined if nothing has failed. */
function failureOf(recipient: Recipient, known: Deliveries | undefined): string | undefined {
  const { told_at_ms, hold } = recipient;
  const failure = known?.failures.find((event) => isSame(event, recipient));
  if (failure && Number(failure.time_ms) > Number(told_at_ms ?? 0)) return failure.detail;
  if (hold?.reason === "refused") return hold.detail;
  // Its notice waits behind another that fails.
  const isDue = told_at_ms === undefined && !hold;
  return isDue
    ? known?.failing.find((channel) => isSame(channel, recipient))?.last_answer
    : undefined;
}

function RecipientLine({ recipient, failure }: { recipient: Recipient; failure?: string }) {
  const { contact, channel, via, told_at_ms, hold } = recipient;
  const told = told_at_ms !== undefined && ["Last notice ", <Time ago ms={told_at_ms} />];
  return (
    <li>
      <div>
        <strong>{contact || "No one"}</strong> {channel && `by ${channelName(channel)}`}
        {via && via !== contact && <span class="muted"> · {via}</span>}
      </div>
      {failure === undefined ? (
        <div class="muted small">
          {told || "Not told"}
          {hold ? `; ${holdText(hold)}` : "; a notice is due now"}
        </div>
      ) : (
        <>
          <div class="small prose toned tone-critical">Not reached: {failure}</div>
          {told && <div class="muted small">{told}, before it failed</div>}
        </>
      )}
    </li>
  );
}

function OtherLine({ event, isFallback }: { event: HistoryEvent; isFallback: boolean }) {
  return (
    <li>
      <div>
        <strong>{event.contact}</strong> by {channelName(event.channel)}
      </div>
      <div class="muted small">
        {isFallback ? "Told as a fallback " : "No longer a recipient; told "}
        <Time ago ms={event.time_ms} />
      </div>
    </li>
  );
}

export function Recipients({ alert }: { alert: Alert }) {
  const load = useLoad((signal) => loadDeliveries(alert, signal), [alert.id, alert.starts_at_ms]);
  if (alert.standing === "pending") return null;
  const { deliveries = [], copies = [] } = load.data ?? {};
  const others = deliveries.filter(
    (event) =>
      deliveries.find((newest) => isSame(newest, event)) === event &&
      !alert.recipients.some((recipient) => isSame(recipient, event)),
  );
  return (
    <Card title="Who is told">
      <div class="rows">
        {alert.reaches_no_one && (
          <Note tone="warning">
            This alert reaches no one. Give its rule a{" "}
            <a href={href("/contacts/groups")}>contact group</a> with someone on duty, or add a{" "}
            <a href={href("/contacts/routes")}>route</a>.
          </Note>
        )}
        {alert.escalated_to.length > 0 && (
          <p>It was escalated to {alert.escalated_to.join(", ")}.</p>
        )}
        {!load.stale && <ErrorNote error={load.error} retry={load.reload} />}
        <ul class="plain-list">
          {alert.recipients.map((recipient, index) => (
            <RecipientLine
              key={index}
              recipient={recipient}
              failure={failureOf(recipient, load.data)}
            />
          ))}
          {others.map((event) => (
            <OtherLine
              key={event.notice_id}
              event={event}
              isFallback={copies.some(
                ({ detail }) => destinationOf(detail)?.contact === event.contact,
              )}
            />
          ))}
        </ul>
      </div>
    </Card>
  );
}
