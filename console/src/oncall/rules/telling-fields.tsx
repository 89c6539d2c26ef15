// Whom a rule or a pack tells, how often, and in which hours.
import type { Labels } from "../../api/client";
import { useLoad, useLoadOnce } from "../../load";
import { currentWorkspace, DEFAULT_WORKSPACE, href } from "../../router";
import { Button, Card, Loaded } from "../../ui";
import { listDefinitions, listRecipients, type Telling } from "../api";
import type { Editing } from "../forms/edit";
import { DurationField, Group, More, NameChoices } from "../forms/inputs";
import { PairsEditor } from "../forms/matcher-editor";
import { WeeklyPicker } from "../forms/weekly-picker";
import { repeatIntervals, routeInEffect, USUAL_REPEAT } from "../routing/repeats";
import { describeWindows } from "../weekly";

/** `inherited` is what holds where `value` says nothing. */
type Props = Editing<Telling> & { inherited?: Telling };

/** What holds without a mute period. `known` are labels that the alerts are sure to have. */
function useUsualMute(routed: boolean, known: Labels): string {
  const { data } = useLoadOnce(
    async (signal) => (routed ? listDefinitions("routing", signal) : undefined),
    [routed],
  );
  if (!routed) return "1h if critical, otherwise 24h";
  if (!data) return "the route's";
  const route = routeInEffect(data);
  if (!route && currentWorkspace() !== DEFAULT_WORKSPACE)
    return `the shared route's, ${USUAL_REPEAT} by default`;
  const fixed = Object.entries(known).filter(([, text]) => !text.includes("{{"));
  return `the route's ${repeatIntervals(route ?? {}, Object.fromEntries(fixed)).join(" or ")}`;
}

export function WhoCard({ value, onChange, inherited, known = {} }: Props & { known?: Labels }) {
  const groups = useLoad(listRecipients, []);
  const notify = value.notify ?? [];
  const usualMute = useUsualMute(notify.length === 0 && !inherited?.notify?.length, known);
  const otherwise = inherited?.notify?.length
    ? `With none, those of its rule group: ${inherited.notify.join(", ")}.`
    : "With none, the routes decide who is told.";
  return (
    <Card title="Who is told">
      <div class="stack">
        <Group label="Contact groups and rotas" hint={notify.length === 0 && otherwise}>
          <Loaded from={groups}>
            {(names) =>
              names.length + notify.length > 0 ? (
                <NameChoices
                  names={names}
                  value={notify}
                  onValue={(chosen) => onChange({ notify: chosen })}
                />
              ) : (
                <div class="row">
                  <a href={href("/contacts")} target="_blank">
                    There are none yet: make one in a new tab
                  </a>
                  <Button small onClick={groups.reload}>
                    Look again
                  </Button>
                </div>
              )
            }
          </Loaded>
        </Group>
        <DurationField
          label="Mute period"
          hint="The time between repeats while an alert goes on. Its end is always told."
          placeholder={inherited?.mute_period ?? usualMute}
          value={value.mute_period}
          onValue={(mute_period) => onChange({ mute_period })}
        />
        <Group label="Tags">
          <PairsEditor what="a tag" initial={value.tags} onValue={(tags) => onChange({ tags })} />
        </Group>
      </div>
    </Card>
  );
}

export function HoursCard({ value, onChange, inherited }: Props) {
  const { effective = [], not_effective = [] } = value;
  const orInherited = (key: "effective" | "not_effective", text: string) =>
    inherited?.[key]?.length ? `As its rule group: ${describeWindows(inherited[key])}` : text;
  return (
    <Card title="Effective hours">
      <div class="rows">
        <WeeklyPicker
          value={effective}
          onValue={(windows) => onChange({ effective: windows })}
          empty={orInherited(
            "effective",
            "Around the clock. Drag over the week to check it only in some hours.",
          )}
        />
        <More title="Hours in which it is never checked" open={not_effective.length > 0}>
          <WeeklyPicker
            value={not_effective}
            onValue={(windows) => onChange({ not_effective: windows })}
            empty={orInherited("not_effective", "None.")}
          />
        </More>
      </div>
    </Card>
  );
}
