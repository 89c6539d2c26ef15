import { useState } from "preact/hooks";
import { Checkbox, Field, Select } from "../../ui";
import type { RouteNode } from "../api";
import { FormDialog } from "../forms/actions";
import { patched, textOf } from "../forms/edit";
import { DurationField, Group, More, NameChoices, WordsField } from "../forms/inputs";
import { MatcherEditor } from "../forms/matcher-editor";
import { formatMatcher } from "../matchers";
import { USUAL_REPEAT } from "./repeats";
import { allMatchers } from "./tree";

export const TIMINGS = [
  { key: "group_wait", label: "First wait", usual: "30s" },
  { key: "group_interval", label: "Between notices", usual: "5m" },
  { key: "repeat_interval", label: "Repeat after", usual: USUAL_REPEAT },
  { key: "flap_damping", label: "Flap damping", usual: "off" },
] as const;

/** What a route may refer to. */
export interface RouteChoices {
  receivers: string[];
  intervals: string[];
}

interface Props {
  initial: RouteNode;
  /** What the routes above it say; nothing for the root. */
  inherited: RouteNode | undefined;
  choices: RouteChoices;
  onRoute: (route: RouteNode) => void;
  onClose: () => void;
}

export function RouteDialog({ initial, inherited, choices, onRoute, onClose }: Props) {
  const [route, setRoute] = useState(initial);
  const change = (keys: RouteNode) => setRoute((old) => patched(old, keys));
  const matchers = allMatchers(initial.matchers, initial.match, initial.match_re);
  const nobody = inherited?.receiver ? `As above: ${inherited.receiver}` : "No one";
  const intervals = (key: "mute_time_intervals" | "active_time_intervals", label: string) => (
    <Group label={label}>
      <NameChoices
        names={choices.intervals}
        value={route[key] ?? []}
        onValue={(names) => change({ [key]: names })}
      />
    </Group>
  );
  return (
    <FormDialog
      title={inherited ? "Route" : "The top route"}
      submitLabel="Done"
      value={route}
      action={() => Promise.resolve(onRoute(route))}
      onClose={onClose}
    >
      {inherited && (
        <Group label="For alerts with all of these labels">
          <MatcherEditor
            source="ALERTS"
            initial={matchers.length > 0 ? matchers : [{ name: "", op: "=", value: "" }]}
            onValue={(list) =>
              change({ matchers: list.map(formatMatcher), match: undefined, match_re: undefined })
            }
          />
        </Group>
      )}
      <Field label="Tell">
        <Select
          options={[{ value: "", label: nobody }, ...choices.receivers]}
          value={route.receiver ?? ""}
          onValue={(receiver) => change({ receiver })}
        />
      </Field>
      {inherited && (
        <Checkbox
          label="Also try the routes after this one"
          checked={route.continue ?? false}
          onValue={(on) => change({ continue: on })}
        />
      )}
      <More
        title="Grouping and timing"
        open={!inherited || route.group_by !== undefined || TIMINGS.some(({ key }) => route[key])}
      >
        <WordsField
          label="One notice for each"
          hint={'Label names, or "..." for all of them.'}
          placeholder={textOf(inherited?.group_by) || "alertname, cluster"}
          value={route.group_by?.map(textOf)}
          onValue={(names) => change({ group_by: names.length > 0 ? names : undefined })}
        />
        <div class="form-grid">
          {TIMINGS.map(({ key, label, usual }) => (
            <DurationField
              key={key}
              label={label}
              placeholder={inherited?.[key] ?? usual}
              value={route[key]}
              onValue={(text) => change({ [key]: text })}
            />
          ))}
        </div>
      </More>
      {inherited &&
        choices.intervals.length > 0 && [
          intervals("mute_time_intervals", "Muted during"),
          intervals("active_time_intervals", "Active only during"),
        ]}
    </FormDialog>
  );
}
