// Makes a silence, or changes one.
import { useState } from "preact/hooks";
import { rpc } from "../../api/client";
import type { Save } from "../../api/saving";
import { identity } from "../../api/session";
import { toLocalInput, viewerZone } from "../../format/time";
import { plural } from "../../format/values";
import { useDebounced, useLoad, useLoadOnce } from "../../load";
import { href, navigate, useParam, type PageProps } from "../../router";
import { Card, Empty, Field, Loaded, Note, Page, Segmented, TextInput, toast } from "../../ui";
import { AlertRows } from "../alerts/alert-list";
import type { AlertList, Silence } from "../api";
import { EditForm } from "../forms/edit-form";
import { TextField } from "../forms/inputs";
import { MatcherEditor } from "../forms/matcher-editor";
import { WeeklyPicker } from "../forms/weekly-picker";
import { formatMatcher, readMatchers } from "../matchers";
import { rememberViewerName, viewerName } from "../viewer";
import { SilenceActions, SilenceBadge } from "./silences-page";

const DURATIONS = ["30m", "2h", "8h", "1d", "7d"];
const TIMINGS = [
  ...DURATIONS,
  { value: "span", label: "Until…" },
  { value: "weekly", label: "Weekly" },
];

/** `value` is RFC 3339, or empty. */
function TimeField(props: {
  label: string;
  hint?: string;
  required?: boolean;
  value?: string;
  onValue: (time: string) => void;
}) {
  const { label, hint, required, value, onValue } = props;
  const [text, setText] = useState(value ? toLocalInput(Date.parse(value)) : "");
  const change = (typed: string) => {
    setText(typed);
    onValue(Number.isNaN(Date.parse(typed)) ? "" : new Date(typed).toISOString());
  };
  return (
    <Field label={label} hint={hint}>
      <TextInput type="datetime-local" required={required} value={text} onValue={change} />
    </Field>
  );
}

function Matching({ matchers }: { matchers: string[] }) {
  const match = useDebounced(matchers.join(","));
  const load = useLoad(
    async (signal) =>
      match
        ? rpc<AlertList>(
            "AlertService/ListAlerts",
            { matchers: [match], by_urgency: true, page_size: 5 },
            signal,
          )
        : null,
    [match],
  );
  const total = load.data?.total ?? 0;
  return (
    <Card
      flush
      title={total ? `Matches ${plural(total, "alert")} now` : "Matching alerts"}
      actions={total > 5 && <a href={href("/alerts", { match })}>See all</a>}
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

function SilenceForm({ initial, reload }: { initial: Silence; reload: () => void }) {
  const [alert] = useParam("alert");
  const [silence, setSilence] = useState(initial);
  const [timing, setTiming] = useState(
    initial.windows.length > 0 ? "weekly" : initial.id ? "span" : "2h",
  );
  const change = (keys: Partial<Silence>) => setSilence((old) => ({ ...old, ...keys }));
  const back = alert ? `/alerts/${encodeURIComponent(alert)}` : "/silences";
  const weekly = timing === "weekly";
  const fromNow = DURATIONS.includes(timing);

  const save: Save = async (saving) => {
    if (silence.matchers.length === 0)
      throw new Error("add a matcher, to say which alerts it is for");
    if (weekly && silence.windows.length === 0) throw new Error("mark the hours in which it holds");
    const { id } = silence;
    const { version } = saving.overwrite
      ? await rpc<Silence>("SilenceService/Get", { id })
      : silence;
    const begun = silence.state === "active" ? initial.starts_at : "";
    await saving.write(`SilenceService/${id ? "Update" : "Create"}`, {
      ...silence,
      version,
      windows: weekly ? silence.windows : [],
      ...(fromNow && { starts_at: begun, ends_at: "", duration: timing }),
    });
    if (!id) rememberViewerName(silence.created_by.trim());
    toast(id ? "Saved the silence" : "Silenced");
    navigate(back);
  };
  const ownMatchers = readMatchers(initial.matchers);
  return (
    <div class="columns">
      <EditForm
        value={[silence, timing]}
        save={save}
        reload={reload}
        saveLabel={silence.id ? "Save" : "Silence"}
        cancelHref={href(back)}
      >
        <Card title="For how long">
          <div class="stack">
            <div>
              <Segmented
                label="For how long"
                options={TIMINGS}
                value={timing}
                onValue={setTiming}
              />
            </div>
            {weekly && (
              <WeeklyPicker
                value={silence.windows}
                onValue={(windows) => change({ windows })}
                empty="Mark the hours in which it holds."
              />
            )}
            {!fromNow && (
              <div class="form-grid">
                <TimeField
                  label="From"
                  hint="Empty means now."
                  value={silence.starts_at}
                  onValue={(starts_at) => change({ starts_at })}
                />
                <TimeField
                  label="Until"
                  hint={weekly ? "Empty means for good." : `In ${viewerZone}.`}
                  required={!weekly}
                  value={silence.ends_at}
                  onValue={(ends_at) => change({ ends_at })}
                />
              </div>
            )}
            <div class="form-grid">
              <TextField
                label="Reason"
                value={silence.comment}
                onValue={(comment) => change({ comment })}
              />
              {!identity()?.name && (
                <TextField
                  label="Your name"
                  value={silence.created_by}
                  onValue={(created_by) => change({ created_by })}
                />
              )}
            </div>
          </div>
        </Card>
        <Card title="Alerts with all of these labels">
          <MatcherEditor
            source="ALERTS"
            initial={ownMatchers.length > 0 ? ownMatchers : [{ name: "", op: "=", value: "" }]}
            onValue={(matchers) => change({ matchers: matchers.map(formatMatcher) })}
          />
        </Card>
      </EditForm>
      <div>
        <Matching matchers={silence.matchers} />
      </div>
    </div>
  );
}

const crumbs = () => [{ label: "Silences", href: href("/silences") }];

function blankSilence(matchers: string[], comment = ""): Silence {
  return { matchers, windows: [], created_by: viewerName(), comment };
}

export function NewSilencePage() {
  const [match] = useParam("match");
  return (
    <Page title="New silence" crumbs={crumbs()}>
      <SilenceForm
        key={match}
        initial={blankSilence(readMatchers([match]).map(formatMatcher))}
        reload={() => undefined}
      />
    </Page>
  );
}

export function SilencePage({ args }: PageProps) {
  const load = useLoadOnce(
    (signal) => rpc<Silence>("SilenceService/Get", { id: args.id }, signal),
    [args.id],
  );
  const stored = load.data;
  return (
    <Page
      title="Silence"
      crumbs={crumbs()}
      actions={
        stored && [
          <SilenceBadge silence={stored} />,
          <SilenceActions silence={stored} onChanged={load.reload} />,
        ]
      }
    >
      <Loaded from={load}>
        {(silence) => {
          const over = silence.state === "expired";
          const again = {
            ...blankSilence(silence.matchers, silence.comment),
            windows: silence.windows,
          };
          return (
            <>
              {over && (
                <Note tone="neutral">
                  This silence has ended. The form makes a new one like it.
                </Note>
              )}
              <SilenceForm
                key={`${silence.id}/${silence.version}`}
                initial={over ? again : silence}
                reload={load.reload}
              />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
