// The notices that the demo would have sent to people.
import { ApiError, type Labels } from "../api/client";
import { getData } from "../api/prometheus";
import { seriesName } from "../format/labels";
import { useLoad } from "../load";
import { href } from "../router";
import { Badge, Card, CodeBlock, Empty, Loaded, Page, Time, levelTone } from "../ui";

/** Any contact may send here, with a body of its own, so no field is certain. */
interface Notice {
  time_ms: number;
  body: {
    receiver?: string;
    alerts?: { status?: string; fingerprint?: string; labels?: Labels; annotations?: Labels }[];
  } | null;
}

const NOTICES_SHOWN = 100;
const ALERTS_SHOWN = 10;

/** Null if this is not the demo. */
async function loadNotices(signal: AbortSignal): Promise<Notice[] | null> {
  try {
    return (await getData<{ notices: Notice[] }>("demo/inbox", signal)).notices;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  }
}

function NoticeCard({ time_ms, body }: Notice) {
  const alerts = Array.isArray(body?.alerts) ? body.alerts : [];
  const when = (
    <span class="muted small">
      <Time ms={time_ms} /> · <Time ms={time_ms} ago />
    </span>
  );
  return (
    <Card title={`To ${body?.receiver ?? "the inbox"}`} actions={when} flush>
      <ul class="lines">
        {alerts
          .slice(0, ALERTS_SHOWN)
          .map(({ status, fingerprint, labels = {}, annotations = {} }) => (
            <li>
              <a class="line" href={href(`/alerts/${encodeURIComponent(fingerprint ?? "")}`)}>
                {status === "resolved" ? (
                  <Badge tone="ok">resolved</Badge>
                ) : (
                  <Badge tone={levelTone(labels.severity)}>{labels.severity ?? "firing"}</Badge>
                )}
                <span class="line-text">
                  <strong>{labels.alertname}</strong>
                  <span class="muted">{annotations.summary ?? seriesName(labels)}</span>
                </span>
              </a>
            </li>
          ))}
        {alerts.length > ALERTS_SHOWN && (
          <li class="line muted">and {alerts.length - ALERTS_SHOWN} more</li>
        )}
        <li>
          <details class="notice-body">
            <summary class="muted small">The webhook's body</summary>
            <CodeBlock text={JSON.stringify(body, null, 2)} />
          </details>
        </li>
      </ul>
    </Card>
  );
}

export function InboxPage() {
  return (
    <Page title="Demo inbox" subtitle="What the demo's team would have been sent, newest first.">
      <Loaded from={useLoad(loadNotices, [])}>
        {(notices) =>
          notices?.length ? (
            notices
              .slice(0, NOTICES_SHOWN)
              .map((notice) => <NoticeCard key={JSON.stringify(notice)} {...notice} />)
          ) : (
            <Card>
              {notices ? (
                <Empty icon="inbox" title="No notice yet">
                  Within two minutes of the start, a card overheats, a job hangs and a model slows
                  down.
                </Empty>
              ) : (
                <Empty
                  icon="inbox"
                  title="Only the demo has an inbox"
                  action={<CodeBlock text="scripts/run --demo" />}
                />
              )}
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
