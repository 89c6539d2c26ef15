// A routing's inhibition rules and named times.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Button, Card, Note } from "../../ui";
import type { Json, JsonObject } from "../api";
import { FormDialog } from "../forms/actions";
import { listOf, patched, removed, replaced, textOf, type Editing } from "../forms/edit";
import { Group, TextField, WordsField } from "../forms/inputs";
import { MatcherEditor } from "../forms/matcher-editor";
import { WeeklyPicker } from "../forms/weekly-picker";
import { formatMatcher } from "../matchers";
import { MatcherList } from "../silences/silences-page";
import { describeWindows, toWeek, toWindows, zonesOf } from "../weekly";
import { allMatchers, toIntervals, toWeeklyWindows } from "./tree";

interface ListProps {
  items: JsonObject[];
  /** Without it, the list is read-only. */
  onItems?: (items: JsonObject[]) => void;
}

interface ListKind {
  title: string;
  one: string;
  empty: string;
  show: (item: JsonObject) => ComponentChildren;
  Fields: (props: Editing<JsonObject>) => preact.JSX.Element;
  /** Why it cannot be taken as it is. */
  fault: (item: JsonObject) => string | undefined;
}

function ItemList({
  items,
  onItems,
  kind: { title, one, empty, show, Fields, fault },
}: ListProps & { kind: ListKind }) {
  const [edited, setEdited] = useState<{ index: number; item: JsonObject }>();
  if (!onItems && items.length === 0) return null;
  const add = onItems && (
    <Button small icon="plus" onClick={() => setEdited({ index: items.length, item: {} })}>
      {one}
    </Button>
  );
  const done = ({ index, item }: { index: number; item: JsonObject }) => {
    const problem = fault(item);
    if (problem) return Promise.reject(new Error(problem));
    onItems?.(index < items.length ? replaced(items, index, item) : [...items, item]);
    return Promise.resolve();
  };
  return (
    <Card title={title} actions={add}>
      {items.length === 0 && <p class="muted">{empty}</p>}
      <ul class="plain-list">
        {items.map((item, index) => (
          <li key={index} class="list-item">
            <div>{show(item)}</div>
            {onItems && (
              <div class="route-tools">
                <Button
                  small
                  kind="quiet"
                  icon="trash"
                  title="Remove"
                  onClick={() => onItems(removed(items, index))}
                />
                <Button
                  small
                  kind="quiet"
                  icon="edit"
                  title="Edit"
                  onClick={() => setEdited({ index, item })}
                />
              </div>
            )}
          </li>
        ))}
      </ul>
      {edited && (
        <FormDialog
          title={one}
          submitLabel="Done"
          value={edited.item}
          action={() => done(edited)}
          onClose={() => setEdited(undefined)}
        >
          <Fields
            value={edited.item}
            onChange={(change) => setEdited({ ...edited, item: patched(edited.item, change) })}
          />
        </FormDialog>
      )}
    </Card>
  );
}

const sideOf = (rule: JsonObject, side: string) =>
  allMatchers(rule[`${side}_matchers`], rule[`${side}_match`], rule[`${side}_match_re`]);

function InhibitionFields({ value, onChange }: Editing<JsonObject>) {
  const side = (name: string, label: string) => (
    <Group label={label}>
      <MatcherEditor
        source="ALERTS"
        initial={
          sideOf(value, name).length > 0 ? sideOf(value, name) : [{ name: "", op: "=", value: "" }]
        }
        onValue={(list) =>
          onChange({
            [`${name}_matchers`]: list.map(formatMatcher),
            [`${name}_match`]: undefined,
            [`${name}_match_re`]: undefined,
          })
        }
      />
    </Group>
  );
  return (
    <>
      {side("source", "While an alert fires with")}
      {side("target", "Hold back the alerts with")}
      {sideOf(value, "source").length > 0 &&
        sideOf(value, "target").length === 0 &&
        !textOf(value.equal) && (
          <Note tone="warning">As it is, that alert holds back every other one.</Note>
        )}
      {sideOf(value, "source").length === 0 && sideOf(value, "target").length > 0 && (
        <Note tone="warning">As it is, any other alert holds these back.</Note>
      )}
      <WordsField
        label="If both have the same"
        placeholder="node"
        value={listOf<Json>(value.equal).map(textOf)}
        onValue={(equal) => onChange({ equal })}
      />
    </>
  );
}

const INHIBITIONS: ListKind = {
  title: "Inhibition",
  one: "Inhibition",
  empty: "One alert can hold others back: a node that is down, say, the alerts of its cards.",
  Fields: InhibitionFields,
  fault: (rule) =>
    sideOf(rule, "source").length + sideOf(rule, "target").length === 0
      ? "Give the labels of the alert that holds others back, or of those that it holds back. With neither, it holds nothing back."
      : undefined,
  show: (rule) => {
    const side = (name: string) =>
      sideOf(rule, name).length > 0 ? (
        <MatcherList matchers={sideOf(rule, name).map(formatMatcher)} />
      ) : (
        "any alert"
      );
    return [
      side("source"),
      " holds back ",
      side("target"),
      textOf(rule.equal) && ` of the same ${textOf(rule.equal)}`,
    ];
  },
};

/** In their shortest form, in which nights are whole again. */
function windowsOf(item: JsonObject) {
  const windows = toWeeklyWindows(item.time_intervals);
  const [zone, another] = zonesOf(windows ?? []);
  return windows && zone && !another ? toWindows(toWeek(windows), zone) : windows;
}

const BY_CALENDAR = "By the calendar; change that with an import.";

function TimeFields({ value, onChange }: Editing<JsonObject>) {
  const [windows, setWindows] = useState(() => windowsOf(value));
  return (
    <>
      <TextField
        required
        label="Name"
        placeholder="nights"
        value={textOf(value.name)}
        onValue={(name) => onChange({ name })}
      />
      {windows ? (
        <WeeklyPicker
          value={windows}
          empty="Mark its hours."
          onValue={(next) => {
            setWindows(next);
            onChange({ time_intervals: toIntervals(next) });
          }}
        />
      ) : (
        <p class="muted">{BY_CALENDAR}</p>
      )}
    </>
  );
}

const TIMES: ListKind = {
  title: "Named times",
  one: "Named time",
  empty: "A route can be muted during a named time, or active only then.",
  Fields: TimeFields,
  fault: (item) => (windowsOf(item)?.length === 0 ? "Mark its hours." : undefined),
  show: (item) => {
    const windows = windowsOf(item);
    return [
      <strong>{textOf(item.name)}</strong>,
      " ",
      <span class="muted small">{windows ? describeWindows(windows) : BY_CALENDAR}</span>,
    ];
  },
};

export const InhibitionList = (props: ListProps) => <ItemList {...props} kind={INHIBITIONS} />;
export const TimeList = (props: ListProps) => <ItemList {...props} kind={TIMES} />;
