// Reads history, and puts its events into words.
import { rpc } from "../../api/client";
import { formatTime } from "../../format/time";
import type { Tone } from "../../ui";
import type { HistoryEvent, HistoryList } from "../api";
import { channelName, holdText, inViewerZone, sentenceCase, valueText } from "../words";
import { destinationOf } from "./names";

const MOST_EMPTY_PAGES = 20;

/** The first page that holds anything: the server bounds the work for a page, not its length. */
export async function readHistory(request: object, signal: AbortSignal): Promise<HistoryList> {
  let page = await rpc<HistoryList>("AlertService/ListHistory", request, signal);
  for (let i = 0; i < MOST_EMPTY_PAGES && page.events.length === 0 && page.next_page_token; i++) {
    page = await rpc(
      "AlertService/ListHistory",
      { ...request, page_token: page.next_page_token },
      signal,
    );
  }
  return page;
}

const ENDINGS: Record<string, string> = {
  recovered: "Recovered",
  no_data: "Ended because its data stopped",
  rule_removed: "Ended because its rule was removed or disabled",
  rule_changed: "Ended because its rule changed",
  expired: "Ended because its sender stopped posting it",
  cleared: "Cleared before it fired",
};

export const endingText = (how: string): string => ENDINGS[how] ?? "Ended";

export interface EventWords {
  title: string;
  detail: string;
  tone: Tone;
}

export function describeEvent(event: HistoryEvent): EventWords {
  const { kind, contact, channel, detail, reason, until_ms, alerts } = event;
  const [subject] = alerts;
  const level = subject?.labels.severity ?? "warning";
  const levelTone = level === "critical" || level === "info" ? level : "warning";
  const value = subject?.value === undefined ? "" : `value ${valueText(subject.value)}`;
  const whom = channel ? `${contact} by ${channelName(channel)}` : contact;
  const by = contact ? ` by ${contact}` : "";
  const words = (title: string, tone: Tone, ...details: string[]) => ({
    title,
    tone,
    detail: details.filter(Boolean).join(" · "),
  });
  switch (kind) {
    case "pending":
      return words("Pending", "neutral", value, detail);
    case "cleared":
      return words(endingText(kind), "neutral", detail);
    case "firing":
      return words(`Fired as ${level}`, levelTone, value);
    case "level_changed":
      return words(`Went from ${detail} to ${level}`, levelTone, value);
    case "suspended":
      return words("Suspended outside its rule's hours", "neutral");
    case "resumed":
      return words("Resumed", levelTone, value);
    case "resolved":
      return words(endingText(detail), detail === "recovered" ? "ok" : "neutral", value);
    case "acknowledged":
      return words(`Acknowledged${by}`, "info", detail);
    case "note_changed":
      return words(`Note changed${by}`, "neutral", detail);
    case "unacknowledged":
      return words(`Unacknowledged${by}`, "neutral");
    case "silenced":
      return words(`Silenced${by}`, "info", `until ${formatTime(Number(until_ms))}`);
    case "escalated":
      return words(`Escalated to ${detail}`, "warning");
    case "withheld":
      return words(
        whom ? `Not sent to ${whom}` : "Not sent",
        "neutral",
        holdText({ reason, detail, until_ms }),
      );
    case "queued":
      return words(`Queued for ${whom}`, "neutral", detail);
    case "delivered":
      return words(`Delivered to ${whom}`, "neutral", event.address);
    case "would_send":
      return words(`Would have been sent to ${whom}`, "neutral", event.address, detail);
    case "attempt_failed": {
      const retry = until_ms === undefined ? "" : `next attempt at ${formatTime(Number(until_ms))}`;
      return words(`Could not reach ${whom}`, "warning", detail, retry);
    }
    case "gave_up":
      return words(`Gave up on ${whom}`, "critical", detail);
    case "fell_back": {
      const to = destinationOf(detail);
      const fallback = to ? `${to.contact} by ${channelName(to.channel)}` : detail;
      return words(`Copied to the fallback of ${whom}`, "warning", fallback);
    }
    case "rule_failed":
      return words("Its rule failed", "critical", detail);
    case "rule_healthy":
      return words("Its rule works again", "ok");
    default:
      return words(sentenceCase(kind), "neutral", inViewerZone(detail));
  }
}

const FINAL_KINDS = ["delivered", "would_send"];

/** Makes one event of a notice's being queued and delivered. `events` are the newest first. */
export function foldDeliveries(events: readonly HistoryEvent[]): (HistoryEvent & EventWords)[] {
  const byNotice = (...kinds: string[]) =>
    new Map(
      events
        .filter((event) => kinds.includes(event.kind) && event.notice_id)
        .map((event) => [event.notice_id, event]),
    );
  const [queued, delivered] = [byNotice("queued"), byNotice(...FINAL_KINDS)];
  return events
    .filter((event) => event.kind !== "queued" || !delivered.has(event.notice_id))
    .map((event) => {
      const cause = FINAL_KINDS.includes(event.kind)
        ? queued.get(event.notice_id)?.detail
        : undefined;
      const words = describeEvent(event);
      return { ...event, ...words, detail: cause ?? words.detail };
    });
}
