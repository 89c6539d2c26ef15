// Makes a silence, or changes one.
import { useState } from "preact/hooks";
import { rpc } from "../../api/client";
import type { Save, Saving } from "../../api/saving";
import { identity } from "../../api/session";
import { useLoadOnce } from "../../load";
import { href, navigate, useLocation, useParam, type PageProps } from "../../router";
import { Card, Loaded, Note, Page } from "../../ui";
import type { Silence } from "../api";
import { EditForm } from "../forms/edit-form";
import { TextField } from "../forms/inputs";
import { done } from "../forms/save";
import { formatMatcher, readMatchers, type Matcher } from "../matchers";
import { rememberViewerName, viewerName } from "../viewer";
import { widerScopes, type Scope } from "./scopes";
import { SilenceActions, SilenceBadge } from "./silences-page";
import { MatchingCard, TargetCard } from "./target-fields";
import { TimingFields, timingKeys, timingOf } from "./timing-fields";

async function update(before: Silence, silence: Silence, saving: Saving): Promise<void> {
  const read = () => rpc<Silence>("SilenceService/Get", { id: before.id });
  const stored = saving.overwrite ? await saving.read("silence", read) : before;
  const { version } = await saving.write<Silence>("SilenceService/Update", {
    ...silence,
    version: stored.version,
  });
  done("Saved the silence", (undoing) =>
    undoing.write("SilenceService/Update", { ...stored, version }),
  );
}

async function create(silences: Silence[], saving: Saving): Promise<void> {
  const made: Silence[] = [];
  for (const silence of silences) made.push(await saving.write("SilenceService/Create", silence));
  done("Silenced", async (undoing) => {
    for (const { id, version } of made)
      await undoing.write("SilenceService/Delete", { id, version });
  });
}

interface FormProps {
  initial: Silence;
  /** The first is chosen at the start, in the place of the matchers of `initial`. */
  scopes?: readonly Scope[];
  reload: () => void;
}

function SilenceForm({ initial, scopes = [], reload }: FormProps) {
  const [alert] = useParam("alert");
  const [lists, setLists] = useState<Matcher[][]>(
    scopes[0]?.lists ?? [readMatchers(initial.matchers)],
  );
  const [timing, setTiming] = useState(timingOf(initial));
  const [comment, setComment] = useState(initial.comment);
  const [by, setBy] = useState(initial.created_by);
  const back = alert ? `/alerts/${encodeURIComponent(alert)}` : "/silences";
  const silences = lists.map((list) => ({
    ...initial,
    ...timingKeys(timing),
    matchers: list.map(formatMatcher),
    comment,
    created_by: by.trim(),
  }));

  const save: Save = async (saving) => {
    const [first] = silences;
    if (!first?.matchers.length) throw new Error("add a matcher, to say which alerts it is for");
    if (timing.choice === "weekly" && timing.windows.length === 0)
      throw new Error("mark the hours in which it holds");
    if (initial.id) {
      await update(initial, first, saving);
    } else {
      await create(silences, saving);
      rememberViewerName(by.trim());
    }
    navigate(back);
  };
  return (
    <div class="columns">
      <EditForm
        value={silences}
        save={save}
        reload={reload}
        saveLabel={initial.id ? "Save" : "Silence"}
        cancelHref={href(back)}
      >
        <TargetCard lists={lists} scopes={scopes} onLists={setLists} />
        <Card title="For how long">
          <div class="stack">
            <TimingFields
              value={timing}
              onChange={(change) => setTiming((old) => ({ ...old, ...change }))}
            />
            <div class="form-grid">
              <TextField label="Reason" value={comment} onValue={setComment} />
              {!identity()?.name && <TextField label="Your name" value={by} onValue={setBy} />}
            </div>
          </div>
        </Card>
      </EditForm>
      <div>
        <MatchingCard lists={lists} />
      </div>
    </div>
  );
}

const crumbs = () => [{ label: "Silences", href: href("/silences") }];

function blankSilence(matchers: string[], comment = ""): Silence {
  return { matchers, windows: [], created_by: viewerName(), comment };
}

/** With `alert` or `listed`, each `match` is one silence, and together they cover those alerts. */
export function NewSilencePage() {
  const { params } = useLocation();
  const matches = params.getAll("match");
  const lists = matches.map((match) => readMatchers([match]));
  const count = params.has("alert") ? 1 : Number(params.get("listed"));
  const label = count === 1 ? "This alert" : `These ${count} alerts`;
  return (
    <Page title="New silence" crumbs={crumbs()}>
      <SilenceForm
        key={matches.join()}
        initial={blankSilence(lists.flat().map(formatMatcher))}
        scopes={count > 0 && lists.length > 0 ? [{ label, lists }, ...widerScopes(lists)] : []}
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
