// Which alerts a silence is for.
import { useState } from "preact/hooks";
import { rpc } from "../../api/client";
import { plural } from "../../format/values";
import { useDebounced, useLoad } from "../../load";
import { href } from "../../router";
import { Card, Empty, Loaded, Segmented } from "../../ui";
import { AlertRows } from "../alerts/alert-list";
import type { AlertList } from "../api";
import { canonical } from "../forms/edit";
import { More } from "../forms/inputs";
import { MatcherEditor } from "../forms/matcher-editor";
import { formatMatcher, formatMatchers, passes, type Matcher } from "../matchers";
import { commonLabels } from "./cover";
import type { Scope } from "./scopes";
import { MatcherList } from "./silences-page";

interface TargetProps {
  /** One list for each silence. */
  lists: Matcher[][];
  /** None, unless the silence is made from alerts. */
  scopes: readonly Scope[];
  onLists: (lists: Matcher[][]) => void;
}

export function TargetCard({ lists, scopes, onLists }: TargetProps) {
  // The editor keeps its own rows, so each choice of a scope makes it anew.
  const [choices, setChoices] = useState(0);
  const [first = [], another] = lists;
  const editor = (
    <MatcherEditor
      key={choices}
      source="ALERTS"
      initial={first.length > 0 ? first : [{ name: "", op: "=", value: "" }]}
      onValue={(matchers) => onLists([matchers])}
    />
  );
  if (scopes.length === 0) return <Card title="Alerts with all of these labels">{editor}</Card>;
  const choose = (label: string) => {
    onLists(scopes.find((scope) => scope.label === label)?.lists ?? lists);
    setChoices(choices + 1);
  };
  const shown = lists.map((list, index) => (
    <MatcherList key={index} matchers={list.map(formatMatcher)} />
  ));
  return (
    <Card title="What to silence">
      <div class="rows">
        <div>
          <Segmented
            label="What to silence"
            options={scopes.map((scope) => scope.label)}
            value={scopes.find((scope) => canonical(scope.lists) === canonical(lists))?.label ?? ""}
            onValue={choose}
          />
        </div>
        {another ? (
          <>
            <p>It takes {lists.length} silences to cover these alerts and no others.</p>
            <More title="Their labels">{shown}</More>
          </>
        ) : (
          <>
            {shown}
            <More title="Edit the labels">{editor}</More>
          </>
        )}
      </div>
    </Card>
  );
}

const SHOWN = 5;

async function loadMatching(lists: Matcher[][], signal: AbortSignal) {
  const [first = [], another] = lists;
  if (first.length === 0) return null;
  const list = (matchers: string[], page_size: number) =>
    rpc<AlertList>("AlertService/ListAlerts", { matchers, by_urgency: true, page_size }, signal);
  if (!another) return list([formatMatchers(first)], SHOWN);
  const common = Object.entries(commonLabels(lists));
  const alike = await list(
    common.map(([name, value]) => formatMatcher({ name, op: "=", value })),
    10_000,
  );
  const alerts = alike.alerts.filter(({ labels }) =>
    lists.some((matchers) => matchers.every((matcher) => passes(matcher, labels))),
  );
  return { alerts, total: alerts.length };
}

export function MatchingCard({ lists }: { lists: Matcher[][] }) {
  const settled = useDebounced(lists);
  const load = useLoad((signal) => loadMatching(settled, signal), [settled], {
    everyMs: settled.length > 1 ? 60_000 : 0,
  });
  const { total = 0, alerts = [] } = load.data ?? {};
  const all = href("/alerts", { match: formatMatchers(settled[0] ?? []) });
  return (
    <Card
      flush
      title={total ? `Matches ${plural(total, "alert")} now` : "Matching alerts"}
      actions={
        total > alerts.length && (
          <a href={all} target="_blank">
            See all
          </a>
        )
      }
    >
      <Loaded from={load}>
        {(list) =>
          list?.total ? (
            <AlertRows alerts={list.alerts} />
          ) : (
            <Empty title={list ? "No alert matches now" : "Add a matcher"}>
              Alerts that start later are silenced too.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}
