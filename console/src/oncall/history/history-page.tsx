import { useLoad } from "../../load";
import { RangePicker, useRange } from "../../range";
import { href, useParam } from "../../router";
import { Card, Empty, LinkButton, Loaded, Page, Select } from "../../ui";
import { alertName } from "../alerts/alert-list";
import { listNames, listRules, type Subject } from "../api";
import {
  FilterChip,
  MatchChips,
  Pager,
  SearchFilter,
  setFilters,
  useMatchFilter,
  useSearch,
} from "../filters";
import { readHistory } from "./events";
import { ruleName } from "./names";
import { Timeline } from "./timeline";

const USUAL_RANGE = "7d";

const KINDS = [
  { value: "", label: "All events", kinds: [] },
  {
    value: "states",
    label: "Starts and ends",
    kinds: ["firing", "level_changed", "resolved", "suspended", "resumed"],
  },
  { value: "pending", label: "Pending", kinds: ["pending", "cleared"] },
  {
    value: "people",
    label: "Acknowledged, silenced, escalated",
    kinds: ["acknowledged", "note_changed", "unacknowledged", "silenced", "escalated"],
  },
  { value: "sent", label: "Notices sent", kinds: ["queued", "delivered", "would_send"] },
  { value: "withheld", label: "Notices withheld", kinds: ["withheld"] },
  {
    value: "failures",
    label: "Delivery failures",
    kinds: ["attempt_failed", "gave_up", "fell_back"],
  },
  { value: "rules", label: "Rule failures", kinds: ["rule_failed", "rule_healthy"] },
];

function NameFilter({
  param,
  any,
  names = [],
}: {
  param: string;
  any: string;
  names: string[] | undefined;
}) {
  const [value] = useParam(param);
  return (
    <Select
      aria-label={any}
      value={value}
      onValue={(name) => setFilters({ [param]: name })}
      options={[
        { value: "", label: any },
        ...(ruleName(value) === value ? [] : [{ value, label: ruleName(value) }]),
        ...names,
      ]}
    />
  );
}

/** `subject` is that of an event in the list. */
function Filters({ subject }: { subject: Subject | undefined }) {
  const [kind] = useParam("kind");
  const [alert] = useParam("alert");
  const contacts = useLoad((signal) => listNames("contact", signal), []);
  const rules = useLoad(
    async (signal) => {
      const alerting = (await listRules({}, signal)).filter((rule) => rule.type !== "recording");
      return [...new Set(alerting.map((rule) => rule.name))].sort();
    },
    [],
    { everyMs: 60_000 },
  );
  return (
    <div class="rows">
      <div class="row filters">
        <Select
          aria-label="Kind"
          value={kind}
          onValue={(value) => setFilters({ kind: value })}
          options={KINDS}
        />
        <NameFilter param="rule" any="Any rule" names={rules.data} />
        <NameFilter param="contact" any="Any contact" names={contacts.data} />
        <SearchFilter label="Search, or label=value" />
      </div>
      <div class="row chips">
        {alert && (
          <FilterChip
            text={subject?.id === alert ? `One alert of ${alertName(subject.labels)}` : "One alert"}
            onRemove={() => setFilters({ alert: undefined })}
          />
        )}
        <MatchChips />
      </div>
    </div>
  );
}

export function HistoryPage() {
  const [kind] = useParam("kind");
  const [rule] = useParam("rule");
  const [alert] = useParam("alert");
  const [contact] = useParam("contact");
  const [page] = useParam("page");
  const { match, matchers, add } = useMatchFilter();
  const search = useSearch();
  const filter = { rule, alert, matchers, search };
  const range = useRange(USUAL_RANGE);
  // A page's token is a place in one range, so the URL keeps the two together.
  const ofRange = `${range.key}:`;
  const page_token = page.startsWith(ofRange) ? page.slice(ofRange.length) : "";
  const load = useLoad(
    (signal) => {
      const start = new Date(range.span.startMs).toISOString();
      const end = range.last ? "" : new Date(range.span.endMs).toISOString();
      const kinds = KINDS.find((each) => each.value === kind)?.kinds ?? [kind];
      return readHistory({ ...filter, start, end, kinds, contact, page_token }, signal);
    },
    [range.key, kind, rule, alert, contact, match, search, page_token],
    { live: !page_token && range.last !== undefined },
  );
  const filtered = Boolean(kind || rule || alert || contact || match || search);
  return (
    <Page
      title="History"
      actions={
        <>
          <LinkButton href={href("/history/report")}>Weekly report</LinkButton>
          <RangePicker fallback={USUAL_RANGE} />
        </>
      }
    >
      <Filters subject={load.data?.events[0]?.alerts[0]} />
      <Loaded from={load}>
        {({ events, next_page_token }) => (
          <Card flush>
            {events.length > 0 ? (
              <Timeline events={events} filter={filter} onPickLabel={add} />
            ) : (
              <Empty
                icon="clock"
                title={
                  next_page_token
                    ? "Nothing found yet"
                    : filtered
                      ? "No event matches"
                      : "Nothing happened in this time"
                }
                action={
                  filtered && <LinkButton href={href("/history")}>Show all events</LinkButton>
                }
              >
                {next_page_token
                  ? "The next page searches further back."
                  : "Each start and end of an alert is recorded here, with every notice and the reason when none was sent."}
              </Empty>
            )}
            <Pager next={next_page_token && ofRange + next_page_token} summary="The newest first" />
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
