// What a rule would have done on the stored samples.
import { rpc } from "../../api/client";
import type { Span } from "../../api/prometheus";
import { serverNow } from "../../clock";
import { distinctNames } from "../../format/labels";
import { formatDuration, parseDuration, TIME_FORMATS } from "../../format/time";
import { formatCount, plural } from "../../format/values";
import { useLoadOnce, type Load } from "../../load";
import { useParam } from "../../router";
import { Badge, Card, levelTone, Loaded, Note, Segmented, Time } from "../../ui";
import type { Backtest, FiringInterval } from "../api";
import { Facts } from "../definitions";
import { patched } from "../forms/edit";
import { joinWords } from "../words";
import { backtestSentence, noticeCount } from "./backtest-words";

const PERIODS = [
  { value: "1h", label: "Hour", when: "in the last hour" },
  { value: "1d", label: "Day", when: "in the last day" },
  { value: "7d", label: "Week", when: "last week" },
] as const;
const WEEK = PERIODS[2];
const FIRINGS_LISTED = 5;
const STRIP_SLOTS = 168;

export type BacktestRun = Backtest & { span: Span; when: string };

/** `rules` is the request's choice of rules, as JSON; without any, the answer is null. */
export function useBacktest(rules: string | undefined): Load<BacktestRun | null> {
  const [chosen] = useParam("backtest");
  const { value, when } = PERIODS.find((period) => period.value === chosen) ?? WEEK;
  return useLoadOnce(
    async (signal) => {
      if (rules === undefined) return null;
      const request = { ...(JSON.parse(rules) as object), start: `now-${value}` };
      const result = await rpc<Backtest>("InsightService/Backtest", request, signal);
      const endMs = serverNow();
      return { ...result, when, span: { startMs: endMs - (parseDuration(value) ?? 0), endMs } };
    },
    [rules, value],
  );
}

export function spanOf(interval: FiringInterval, run: BacktestRun) {
  const { start_ms, end_ms, level } = interval;
  return {
    startMs: Number(start_ms),
    endMs: Number(end_ms ?? run.span.endMs),
    tone: levelTone(level),
  };
}

/** The whole period as a bar, coloured by the highest level that fired in each part of it. */
function Strip({ run }: { run: BacktestRun }) {
  const { startMs, endMs } = run.span;
  const slotOf = (ms: number) =>
    Math.max(0, Math.floor(((ms - startMs) / (endMs - startMs + 1)) * STRIP_SLOTS));
  const slots = new Array<string>(STRIP_SLOTS).fill("neutral");
  const spans = run.intervals.map((interval) => spanOf(interval, run));
  for (const tone of ["info", "warning", "critical"]) {
    for (const span of spans)
      if (span.tone === tone) slots.fill(tone, slotOf(span.startMs), slotOf(span.endMs) + 1);
  }
  const format = endMs - startMs > 2 * 86_400_000 ? TIME_FORMATS.day : TIME_FORMATS.minutes;
  return (
    <div aria-hidden>
      <div class="strip">
        {slots.map((tone) => (
          <span class={`tone-${tone}`} />
        ))}
      </div>
      <div class="row muted small">
        {format.format(startMs)}
        <span class="spacer" />
        now
      </div>
    </div>
  );
}

function Firings({ run, onShow }: { run: BacktestRun; onShow?: (span: Span) => void }) {
  const latest = run.intervals.slice(-FIRINGS_LISTED).reverse();
  const names = distinctNames(latest.map(({ labels }) => patched(labels, { severity: "" })));
  return (
    <ul class="plain-list firings" aria-label="The latest firings">
      {latest.map((interval, index) => {
        const { startMs, endMs, tone } = spanOf(interval, run);
        const margin = Math.max((endMs - startMs) / 2, 600_000);
        const time = <Time ms={startMs} />;
        return (
          <li key={index}>
            <Badge tone={tone}>{interval.level}</Badge>
            {onShow ? (
              <button
                type="button"
                class="link"
                title="Show it on the chart"
                onClick={() =>
                  onShow({
                    startMs: startMs - margin,
                    endMs: Math.min(endMs + margin, serverNow()),
                  })
                }
              >
                {time}
              </button>
            ) : (
              time
            )}
            <span class="muted nowrap">
              {interval.end_ms ? `for ${formatDuration(endMs - startMs)}` : "until now"}
            </span>
            <span class="one-line" title={names[index]}>
              {names[index]}
            </span>
          </li>
        );
      })}
    </ul>
  );
}

function Result({ run, onShow }: { run: BacktestRun; onShow?: (span: Span) => void }) {
  const contacts = [...new Set(run.recipients.map(({ contact }) => contact))];
  const learning = run.rules.reduce((sum, rule) => sum + rule.series_learning, 0);
  const noticesOf = (name: string) =>
    joinWords(
      run.recipients
        .filter(({ contact }) => contact === name)
        .map(({ channel, notices }) => noticeCount(channel, notices)),
    );
  return (
    <div class="rows">
      <p class="verdict" role="status">
        {backtestSentence(run, run.when)}
      </p>
      {run.failed_checks > 0 && (
        <Note tone="critical">
          {formatCount(run.failed_checks)} of {plural(run.checks, "check")} failed:{" "}
          {run.first_error}
        </Note>
      )}
      {run.most_series === 0 && run.failed_checks === 0 && (
        <Note tone="warning">
          {run.rules.some((rule) => rule.data_outside_window)
            ? "All its data lies outside its effective hours, when it is not checked."
            : "No check saw any series. Unless the query leaves out healthy ones, look at its metric and labels."}
        </Note>
      )}
      {learning > 0 && (
        <Note tone="warning">
          At the end, {plural(learning, "series", "series")} still had too little history to be
          judged.
        </Note>
      )}
      <Strip run={run} />
      {run.truncated && (
        <p class="muted small">There were too many to draw, so the bar and the list stop early.</p>
      )}
      {contacts.length > 0 && (
        <Facts facts={Object.fromEntries(contacts.map((name) => [name, noticesOf(name)]))} />
      )}
      {run.intervals.length > 0 && <Firings run={run} onShow={onShow} />}
    </div>
  );
}

/** The children are shown while there is nothing to test. */
export function BacktestCard(props: {
  load: Load<BacktestRun | null>;
  onShow?: (span: Span) => void;
  children?: preact.ComponentChildren;
}) {
  const [period, setPeriod] = useParam("backtest", WEEK.value);
  const busy = props.load.loading && props.load.data !== undefined;
  return (
    <Card
      title="Backtest"
      actions={[
        busy && <span class="spinner muted" />,
        <Segmented
          label="Period of the backtest"
          options={PERIODS}
          value={period}
          onValue={setPeriod}
        />,
      ]}
    >
      <Loaded from={props.load}>
        {(run) => (run ? <Result run={run} onShow={props.onShow} /> : props.children)}
      </Loaded>
    </Card>
  );
}
