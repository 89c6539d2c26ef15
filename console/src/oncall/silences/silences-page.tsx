import type { Save } from "../../api/saving";
import { serverNow } from "../../clock";
import { useLoad } from "../../load";
import { href, navigate, useParam } from "../../router";
import {
  Badge,
  Card,
  Empty,
  LinkButton,
  Loaded,
  Page,
  SearchInput,
  Segmented,
  Table,
  Time,
  type Column,
} from "../../ui";
import { listAll, type Silence } from "../api";
import { ActionButton, ConfirmButton } from "../forms/actions";
import { done } from "../forms/save";
import { describeWindows } from "../weekly";

export function MatcherList({ matchers }: { matchers: readonly string[] }) {
  return (
    <span class="labels">
      {matchers.map((matcher) => (
        <span key={matcher} class="label">
          {matcher}
        </span>
      ))}
    </span>
  );
}

export function SilenceBadge({ silence: { state, disabled } }: { silence: Silence }) {
  if (state === "expired") return <Badge>ended</Badge>;
  if (disabled) return <Badge>paused</Badge>;
  return state === "active" ? <Badge tone="info">active</Badge> : <Badge>scheduled</Badge>;
}

function When({ silence }: { silence: Silence }) {
  const start = Date.parse(silence.starts_at ?? "");
  const end = Date.parse(silence.ends_at ?? "");
  return (
    <span class="small">
      <SilenceBadge silence={silence} />{" "}
      {silence.windows.length > 0 && `${describeWindows(silence.windows)} `}
      {start > serverNow() && ["from ", <Time ms={start} />, " "]}
      {Number.isFinite(end) && [silence.state === "expired" ? "" : "ends ", <Time ago ms={end} />]}
    </span>
  );
}

export function SilenceActions({
  silence,
  small,
  onChanged,
}: {
  silence: Silence;
  small?: boolean;
  onChanged: () => void;
}) {
  const { id, disabled } = silence;
  if (silence.state === "expired") return null;
  const setPaused =
    (paused: boolean): Save =>
    (saving) =>
      saving.write("SilenceService/SetDisabled", { id, disabled: paused }).finally(onChanged);
  const toggle: Save = async (saving) => {
    await setPaused(!disabled)(saving);
    done(disabled ? "Resumed" : "Paused", setPaused(Boolean(disabled)));
  };
  // One that has ended cannot be changed, so the way back is a new one like it.
  const renew: Save = async (saving) => {
    const made = await saving.write<Silence>("SilenceService/Create", {
      ...silence,
      id: undefined,
    });
    if (location.hash.startsWith(`#/silences/${id}`))
      navigate(`/silences/${made.id}`, {}, { replace: true });
  };
  const end: Save = async (saving) => {
    await saving
      .write("SilenceService/Delete", { id, version: silence.version })
      .finally(onChanged);
    done("The silence has ended", renew);
  };
  return (
    <>
      {(disabled || silence.windows.length > 0) && (
        <ActionButton small={small} label={disabled ? "Resume" : "Pause"} action={toggle} />
      )}
      <ConfirmButton small={small} label="End now" question="End this silence?" action={end}>
        Notices that it has held back are sent at once.
      </ConfirmButton>
    </>
  );
}

function columns(onChanged: () => void): Column<Silence>[] {
  return [
    {
      title: "Silence",
      cell: (silence) => (
        <div class="cell">
          <a href={href(`/silences/${encodeURIComponent(silence.id ?? "")}`)}>
            {silence.comment || "No reason given"}
          </a>
          <MatcherList matchers={silence.matchers} />
          <span class="narrow-only">
            <When silence={silence} />
          </span>
        </div>
      ),
    },
    {
      title: "When",
      wide: true,
      cell: (silence) => <When silence={silence} />,
      sort: (silence) => silence.ends_at || undefined,
    },
    {
      title: "By",
      wide: true,
      cell: (silence) => silence.created_by,
      sort: (silence) => silence.created_by,
    },
    {
      title: "",
      cell: (silence) => (
        <div class="row row-actions">
          <SilenceActions small silence={silence} onChanged={onChanged} />
        </div>
      ),
    },
  ];
}

export function SilencesPage() {
  const [state, setState] = useParam("state");
  const [search, setSearch] = useParam("q");
  const load = useLoad(
    (signal) =>
      listAll<Silence>("SilenceService/List", "silences", { states: state ? [state] : [] }, signal),
    [state],
  );
  const create = (
    <LinkButton needs="alerting" kind="primary" icon="plus" href={href("/silences/new")}>
      New silence
    </LinkButton>
  );
  const found = ({ matchers, comment, created_by }: Silence) =>
    [...matchers, comment, created_by]
      .join(" ")
      .toLowerCase()
      .includes(search.trim().toLowerCase());
  const views = [
    { value: "", label: "Current" },
    { value: "expired", label: "Ended" },
  ];
  return (
    <Page title="Silences" actions={create}>
      <div class="row">
        <Segmented label="State" value={state} onValue={setState} options={views} />
        <SearchInput label="Search silences" value={search} onValue={setSearch} />
      </div>
      <Loaded from={load}>
        {(silences) => {
          const rows = silences
            .filter(found)
            .sort((a, b) => (b.starts_at ?? "").localeCompare(a.starts_at ?? ""));
          return (
            <Card flush>
              {rows.length > 0 ? (
                <Table
                  label="Silences"
                  rows={rows}
                  rowKey={(silence) => silence.id ?? ""}
                  columns={columns(load.reload)}
                />
              ) : (
                <Empty
                  icon="silence"
                  title={
                    search
                      ? "No silence matches"
                      : state
                        ? "None ended in the last five days"
                        : "Nothing is silenced"
                  }
                >
                  A silence holds back the notices of matching alerts, once or every week. Their
                  rules are still checked.
                </Empty>
              )}
            </Card>
          );
        }}
      </Loaded>
    </Page>
  );
}
