// The unresolved alerts. The server filters, orders and counts them, so only one page is ever here.
import { rpc } from "../../api/client";
import { formatCount, plural } from "../../format/values";
import { useLoad } from "../../load";
import { href, useParam } from "../../router";
import { Card, Empty, LinkButton, Loaded, Page, Segmented, Select } from "../../ui";
import { LEVELS, type Alert, type AlertList } from "../api";
import { MatchChips, Pager, SearchFilter, setFilters, useMatchFilter, useSearch } from "../filters";
import { ruleName } from "../history/names";
import { SilenceTheseButton } from "../silences/silence-these";
import { sentenceCase } from "../words";
import { AcknowledgeButton } from "./acknowledge";
import { AlertRows } from "./alert-list";
import { useSteadyList } from "./steady-list";

const PAGE_SIZE = 50;
const STANDINGS = ["open", "acknowledged", "silenced", "inhibited", "suspended", "pending"];
const USUAL_STANDINGS = ["open", "acknowledged", "silenced"];

function counted(value: string, label: string, count: number | undefined) {
  return { value, label: count ? `${label} · ${formatCount(count)}` : label };
}

function Filters({ list }: { list: AlertList | undefined }) {
  const [standing] = useParam("standing");
  const [level] = useParam("level");
  const [rule] = useParam("rule");
  const { by_standing = {}, by_level = {}, by_name = {} } = list ?? {};
  const standings = STANDINGS.filter(
    (each) => by_standing[each] || each === standing || USUAL_STANDINGS.includes(each),
  );
  const names = Object.entries(by_name).filter(([name]) => name !== "");
  return (
    <div class="rows">
      <div class="row filters">
        <Segmented
          label="Standing"
          value={standing}
          onValue={(value) => setFilters({ standing: value })}
          options={[
            { value: "", label: "All" },
            ...standings.map((each) => counted(each, sentenceCase(each), by_standing[each])),
          ]}
        />
        <SearchFilter label="Search, or label=value" />
        <Select
          aria-label="Level"
          value={level}
          onValue={(value) => setFilters({ level: value })}
          options={[
            { value: "", label: "Any level" },
            ...LEVELS.map((each) => counted(each, sentenceCase(each), by_level[each])),
          ]}
        />
        <Select
          aria-label="Rule"
          value={rule}
          onValue={(value) => setFilters({ rule: value })}
          options={[
            { value: "", label: "Any rule" },
            ...(ruleName(rule) === rule ? [] : [{ value: rule, label: ruleName(rule) }]),
            ...names.sort().map(([name, count]) => counted(name, name, count)),
          ]}
        />
      </div>
      <div class="row chips">
        <MatchChips />
      </div>
    </div>
  );
}

function NoAlerts({ filtered, history }: { filtered: boolean; history: string }) {
  const toHistory = <LinkButton href={history}>See history</LinkButton>;
  return filtered ? (
    <Empty
      icon="search"
      title="No alert matches"
      action={[<LinkButton href={href("/alerts")}>Show all alerts</LinkButton>, toHistory]}
    >
      If a notice brought you here, its alerts have ended since.
    </Empty>
  ) : (
    <Empty
      icon="check"
      title="All quiet"
      action={[toHistory, <LinkButton href={href("/rules")}>See the rules</LinkButton>]}
    >
      Nothing is firing or pending.
    </Empty>
  );
}

export function AlertsPage() {
  const [standing] = useParam("standing");
  const [level] = useParam("level");
  const [rule] = useParam("rule");
  const [page] = useParam("page");
  const { match, matchers, add } = useMatchFilter();
  const search = useSearch();
  const request = {
    by_urgency: true,
    standings: standing ? [standing] : [],
    levels: level ? [level] : [],
    rule,
    matchers,
    search,
    page_size: PAGE_SIZE,
    page_token: page,
  };
  const load = useLoad(
    (signal) => rpc<AlertList>("AlertService/ListAlerts", request, signal),
    [JSON.stringify(request)],
  );

  const { list, current, hold } = useSteadyList(load.data, JSON.stringify(request));

  // With a slow server, the hold that the press began is over by now.
  const onChanged = () => {
    hold();
    load.reload();
  };
  const filtered = Boolean(standing || level || rule || match || search || page);
  const isOpen = (alert: Alert) => alert.standing === "open";
  const shown = (list?.alerts ?? []).flatMap(({ id }) => current.get(id) ?? []);
  const open = shown.filter(isOpen);
  const actions = (
    <>
      {/* While the rows are held, so is the room that this takes above them. */}
      {open.length > 0 && (list?.alerts ?? []).filter(isOpen).length > 1 && (
        <AcknowledgeButton
          label={open.length === 1 ? "Acknowledge the last" : `Acknowledge these ${open.length}`}
          ids={open.map((alert) => alert.id)}
          onDone={load.reload}
        />
      )}
      {shown.length > (filtered ? 0 : 1) && <SilenceTheseButton alerts={shown} />}
    </>
  );
  return (
    <Page title="Alerts" actions={actions}>
      <Filters list={list} />
      <Loaded from={{ ...load, data: list }}>
        {({ alerts, total, next_page_token }) => (
          <Card flush>
            {alerts.length === 0 ? (
              <NoAlerts filtered={filtered} history={href("/history", { rule, match })} />
            ) : (
              <div onPointerDown={hold} onKeyDown={hold}>
                <AlertRows
                  alerts={alerts}
                  current={current}
                  onChanged={onChanged}
                  onPickLabel={add}
                />
              </div>
            )}
            <Pager
              next={next_page_token}
              summary={`${alerts.length} of ${plural(total, "alert")}, the most urgent first`}
            />
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
