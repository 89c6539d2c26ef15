// The parts of the alerting pages that need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { diffLines } from "../src/access/line-diff";
import { narrowed } from "../src/oncall/alerts/alert-series";
import type { Rule, WeeklyWindow } from "../src/oncall/api";
import { channelsOf, withChannels } from "../src/oncall/contacts/channels";
import {
  formatMatchers,
  joinSelector,
  parseMatchers,
  passes,
  splitSelector,
} from "../src/oncall/matchers";
import { repeatIntervals } from "../src/oncall/routing/repeats";
import { toIntervals, toWeeklyWindows, withRouteMoved } from "../src/oncall/routing/tree";
import { backtestSentence } from "../src/oncall/rules/backtest-words";
import { decodeText } from "../src/oncall/rules/decode-text";
import {
  fromDraft,
  toDraft,
  withAnotherCondition,
  withConditions,
  withRule,
} from "../src/oncall/rules/draft";
import { cover } from "../src/oncall/silences/cover";
import { describeWindows, toWeek, toWindows } from "../src/oncall/weekly";
import { webAddress } from "../src/oncall/words";

test("matchers are read as the server reads them", () => {
  const cases: [string, string | undefined][] = [
    ["", ""],
    ['{ a = b c , d!~"x,y", }', 'a="b c",d!~"x,y"'],
    [String.raw`"a.b"="q\"\\\n"`, String.raw`"a.b"="q\"\\\n"`],
    [String.raw`pod=~"\d+"`, String.raw`pod=~"\\d+"`],
    ["a=", 'a=""'],
    ["a", undefined],
    ["a==b", undefined],
    ['a="b', undefined],
    ['a="b" c="d"', undefined],
  ];
  for (const [text, want] of cases) {
    const matchers = parseMatchers(text);
    assert.equal(matchers && formatMatchers(matchers), want, text);
  }
});

test("a selector is split only where that keeps its meaning", () => {
  assert.deepEqual(splitSelector('up{job=~"a|b"}'), {
    name: "up",
    matchers: [{ name: "job", op: "=~", value: "a|b" }],
  });
  for (const whole of ["up", "up{job='a'}", String.raw`up{job="a\tb"}`, '{"my.metric"}']) {
    assert.deepEqual(splitSelector(whole), { name: whole, matchers: [] });
  }
  const more = [{ name: "a", op: "=", value: 'b"' }];
  assert.equal(joinSelector("up{job='a'}", more), String.raw`up{job='a',a="b\""}`);
  assert.equal(joinSelector("up{}", more), String.raw`up{a="b\""}`);
});

test("a week is written as the fewest windows", () => {
  const cases: [WeeklyWindow[], string][] = [
    [[{ days: ["Monday", "tue,wed"], hours: "9:00-17:30" }], "Mon–Wed 09:00–17:30 (UTC)"],
    [[{ days: ["sun"], hours: "22:00-06:00" }], "Sun 22:00–06:00 (UTC)"],
    [[{ days: ["fri-mon"] }], "Mon, Fri–Sun all day (UTC)"],
    [[{ hours: "09:00-09:00" }], "Daily all day (UTC)"],
    [[{ days: ["sat"], hours: "09:00-09:00" }], "Sat 09:00–09:00 (UTC)"],
  ];
  for (const [windows, want] of cases)
    assert.equal(describeWindows(toWindows(toWeek(windows), "UTC")), want);
});

test("any week survives being written as windows and as time intervals", () => {
  let seed = 7;
  const random = (below: number) => (seed = (seed * 48_271) % 2_147_483_647) % below;
  for (let round = 0; round < 100; round++) {
    const week = toWeek([]);
    for (let run = 0; run <= round % 10; run++) {
      const start = random(336) * 30;
      week.fill(1, start, start + (1 + random(60)) * 30);
    }
    const windows = toWindows(week, "UTC");
    assert.deepEqual(toWeek(windows), week, `round ${round}`);
    assert.deepEqual(toWeek(toWeeklyWindows(toIntervals(windows)) ?? []), week, `round ${round}`);
  }
  assert.equal(toWeeklyWindows([{ months: ["december"] }]), undefined);
});

test("a rule that is opened and saved stays as it was", () => {
  const rules: (Rule & { incident?: object })[] = [
    {
      alert: "A",
      metric: "m",
      op: "gt",
      threshold: 0,
      recovery_threshold: -1,
      labels: { severity: "critical", a: "b" },
    },
    {
      alert: "A",
      metric: "m",
      all: [
        { op: ">", threshold: 1 },
        { metric: "n", op: "<", threshold: 2 },
      ],
      labels: {},
    },
    {
      alert: "A",
      metric: "m",
      levels: { info: { op: ">", threshold: 1, period: "1h" } },
      labels: {},
      incident: { rank: 2 },
    },
  ];
  for (const rule of rules) assert.deepEqual(fromDraft(toDraft(rule), "threshold", rule), rule);
  const promql = {
    alert: "A",
    expr: "m > 5",
    recovery_threshold: 4,
    times: 2,
    labels: { severity: "page" },
  };
  assert.deepEqual(fromDraft(toDraft(promql), "promql", promql), promql);
});

test("a level gains and loses conditions", () => {
  const level = { op: "<", threshold: 5, times: 3 };
  const two = withAnotherCondition(level);
  assert.deepEqual(two.all, [{ op: "<", threshold: 5 }, { op: ">" }]);
  assert.deepEqual(withConditions(two, "all", two.all.slice(0, 1)), level);
});

test("saving keeps others' changes to other rules, and notices theirs to this one", () => {
  const rule = (alert: string, expr: string): Rule => ({ alert, expr });
  const group = { name: "g", rules: [rule("New", "1"), { expr: "2", alert: "Mine" }] };
  assert.deepEqual(withRule(group, rule("Mine", "3"), rule("Mine", "2"), false)?.group.rules, [
    rule("New", "1"),
    rule("Mine", "3"),
  ]);
  assert.equal(withRule(group, rule("Mine", "3"), rule("Mine", "0"), false), undefined);
  assert.equal(withRule(group, rule("Mine", "3"), rule("Mine", "0"), true)?.index, 1);
});

test("a backtest is one sentence", () => {
  const recipients = [
    { contact: "day", channel: "sms", notices: 2 },
    { contact: "night", channel: "sms", notices: 3 },
  ];
  const say = (times_fired: number, told = recipients) =>
    backtestSentence({ times_fired, recipients: told }, "last week");
  assert.equal(say(3), "Would have fired 3 times last week, and sent 5 SMS.");
  assert.equal(say(1, []), "Would have fired once last week, and told no one.");
  assert.equal(say(0), "Would not have fired last week.");
  assert.match(
    say(2, [...recipients, { contact: "day", channel: "slack", notices: 1 }]),
    /5 SMS and 1 Slack message\.$/,
  );
});

test("a contact's channels keep their forms, secrets and unknown keys", () => {
  const contact = {
    name: "c",
    email: ["a@example.org", { to: "b@example.org" as const, digest: false }],
    slack: "<secret:1.1>",
  };
  assert.deepEqual(withChannels(contact, channelsOf(contact)), contact);
  assert.deepEqual(withChannels(contact, channelsOf(contact).slice(0, 1)), {
    name: "c",
    email: "a@example.org",
  });
});

test("a route moves among its siblings", () => {
  const tree = { routes: [{ routes: [{ receiver: "a" }, { receiver: "b" }] }] };
  const swapped = { routes: [{ routes: [{ receiver: "b" }, { receiver: "a" }] }] };
  assert.deepEqual(withRouteMoved(tree, [0, 0], 1), swapped);
  assert.deepEqual(withRouteMoved(tree, [0, 1], -1), swapped);
});

test("an alert's chart picks its series by the labels that the data has", () => {
  assert.equal(
    narrowed("m", { alertname: "A", team: "added", pod: '$1"' }, [{ pod: "x" }]),
    String.raw`(m) and on (pod) label_replace(vector(1), "pod", "$$1\"", "", "")`,
  );
});

test("only web addresses become links", () => {
  assert.equal(webAddress("HTTPS://example.org/a?b"), "https://example.org/a?b");
  for (const text of [
    "javascript:alert(1)",
    " javascript://http://a",
    "data:text/html,a",
    "//example.org",
    "http://",
  ]) {
    assert.equal(webAddress(text), undefined, text);
  }
});

test("a file is read in the encodings that editors use", () => {
  const utf16 = Buffer.from("\uFEFF90 °C", "utf16le");
  for (const bytes of [Buffer.from("\uFEFF90 °C"), utf16, Buffer.from(utf16).swap16()]) {
    assert.equal(decodeText(new Uint8Array(bytes).buffer), "90 °C");
  }
  const latin1 = new Uint8Array(Buffer.from("90 °C", "latin1"));
  assert.throws(() => decodeText(latin1.buffer), /not valid UTF-8/);
});

test("silences cover any choice of alerts, and no other alert", () => {
  const all = ["a.1", "a|1", "ax1"].flatMap((node): Record<string, string>[] => [
    { node },
    { node, gpu: "0" },
    { node, gpu: "1" },
  ]);
  for (let choice = 1; choice < 2 ** all.length; choice++) {
    const chosen = all.filter((_, index) => choice & (1 << index));
    const lists = cover(
      chosen,
      all.filter((labels) => !chosen.includes(labels)),
    );
    const covered = all.filter((labels) =>
      lists.some((list) => list.every((each) => passes(each, labels))),
    );
    assert.deepEqual(covered, chosen);
  }
  assert.equal(cover(all, []).length, 1);
});

test("a rule's notices repeat as the routes that it can take say", () => {
  const routes = [
    { matchers: ["severity=critical"], repeat_interval: "1h" },
    { matchers: ["team=~db.*"], repeat_interval: "2h" },
  ];
  assert.deepEqual(repeatIntervals({ routes }, { severity: "critical" }), ["1h"]);
  assert.deepEqual(repeatIntervals({ routes }, { severity: "info" }), ["4h", "2h"]);
  assert.deepEqual(repeatIntervals({ routes }, { severity: "info", team: "web" }), ["4h"]);
});

test("a difference has the fewest changed lines", () => {
  const lines = diffLines("a\nb\nc\nd\ne\n", "a\nc\nx\nd\n").map(({ sign, text }) => sign + text);
  assert.deepEqual(lines, [" a", "-b", " c", "+x", " d", "-e"]);
});
