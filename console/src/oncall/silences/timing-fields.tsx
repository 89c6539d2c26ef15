// When a silence holds.
import { useState } from "preact/hooks";
import { serverNow } from "../../clock";
import { toLocalInput } from "../../format/time";
import { viewerZone } from "../../format/zones";
import { Field, Note, Segmented, TextInput } from "../../ui";
import type { Silence, WeeklyWindow } from "../api";
import type { Editing } from "../forms/edit";
import { WeeklyPicker } from "../forms/weekly-picker";

const DURATIONS = ["30m", "2h", "8h", "1d", "7d"];
const CHOICES = [
  ...DURATIONS,
  { value: "span", label: "Until…" },
  { value: "weekly", label: "Weekly" },
];
const WEEK_MS = 7 * 86_400_000;

/** Times are RFC 3339, or empty. */
export interface Timing {
  /** A duration, "span" or "weekly". */
  choice: string;
  start: string;
  /** The end of a span is no end for the weekly windows, nor the other way round. */
  spanEnd: string;
  weeklyEnd: string;
  windows: WeeklyWindow[];
}

export function timingOf({ id, starts_at = "", ends_at = "", windows }: Silence): Timing {
  const weekly = windows.length > 0;
  return {
    choice: weekly ? "weekly" : id ? "span" : "2h",
    start: starts_at,
    spanEnd: weekly ? "" : ends_at,
    weeklyEnd: weekly ? ends_at : "",
    windows,
  };
}

/** The server counts a duration from the start, or from now if that is later. */
export function timingKeys({ choice, start, spanEnd, weeklyEnd, windows }: Timing) {
  if (choice === "weekly") return { starts_at: start, ends_at: weeklyEnd, windows };
  if (choice === "span") return { starts_at: start, ends_at: spanEnd, windows: [] };
  return { starts_at: start, ends_at: "", duration: choice, windows: [] };
}

function TimeField(props: {
  label: string;
  hint?: string;
  required?: boolean;
  value: string;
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

export function TimingFields({ value, onChange }: Editing<Timing>) {
  const { choice, start, weeklyEnd } = value;
  const weekly = choice === "weekly";
  const lasts = DURATIONS.includes(choice);
  const startsLater = Date.parse(start) > serverNow();
  // It must not vanish while it is being edited.
  const [startEdited, setStartEdited] = useState(false);
  const endKey = weekly ? "weeklyEnd" : "spanEnd";
  const weeklyMs = Date.parse(weeklyEnd) - (startsLater ? Date.parse(start) : serverNow());
  return (
    <>
      <div>
        <Segmented
          label="For how long"
          options={CHOICES}
          value={choice}
          onValue={(next) => onChange({ choice: next })}
        />
      </div>
      {weekly && (
        <WeeklyPicker
          value={value.windows}
          onValue={(windows) => onChange({ windows })}
          empty="Mark the hours in which it holds."
        />
      )}
      {(!lasts || startsLater || startEdited) && (
        <div class="form-grid">
          <TimeField
            label="From"
            hint={lasts ? `The ${choice} count from then. Empty means now.` : "Empty means now."}
            value={start}
            onValue={(time) => {
              setStartEdited(true);
              onChange({ start: time });
            }}
          />
          {!lasts && (
            <TimeField
              key={endKey}
              label="Until"
              hint={weekly ? "Empty means for good." : `In ${viewerZone}.`}
              required={!weekly}
              value={value[endKey]}
              onValue={(time) => onChange({ [endKey]: time })}
            />
          )}
        </div>
      )}
      {weekly && weeklyMs < WEEK_MS && (
        <Note tone="warning">It ends within a week, so some of its hours may never come.</Note>
      )}
    </>
  );
}
