// Edits a list of weekly windows: on a grid by the hour, or as a list to the minute.
import { useState } from "preact/hooks";
import { viewerZone, zoneNames } from "../../format/zones";
import { Button, Checkbox, Select, TextInput } from "../../ui";
import type { WeeklyWindow } from "../api";
import { describeWindows, toWeek, toWindows, zonesOf } from "../weekly";
import { patched, removed, replaced } from "./edit";
import { AddButton, More, RemoveButton } from "./inputs";
import { WeekGrid } from "./week-grid";

const PRESETS: Record<string, WeeklyWindow> = {
  "Working hours": { days: ["mon-fri"], hours: "09:00-17:00" },
  Nights: { hours: "22:00-06:00" },
  Weekends: { days: ["sat-sun"] },
};

export function ZoneSelect({ value, onValue }: { value: string; onValue: (zone: string) => void }) {
  return <Select aria-label="Time zone" options={zoneNames()} value={value} onValue={onValue} />;
}

interface Props {
  value: WeeklyWindow[];
  onValue: (windows: WeeklyWindow[]) => void;
}

function WindowList({ value, onValue, zone }: Props & { zone: string }) {
  return (
    <div class="rows">
      {value.map((window, index) => {
        const change = (keys: WeeklyWindow) =>
          onValue(replaced(value, index, patched(window, keys)));
        return (
          <div key={index} class="window-row">
            <TextInput
              aria-label="Days"
              placeholder="every day, or mon-fri"
              value={(window.days ?? []).join(",")}
              onValue={(days) => change({ days: days ? days.replaceAll(" ", "").split(",") : [] })}
            />
            <TextInput
              aria-label="Hours"
              placeholder="all day, or 09:30-17:00"
              value={window.hours ?? ""}
              onValue={(hours) => change({ hours })}
            />
            <ZoneSelect value={window.zone || "UTC"} onValue={(name) => change({ zone: name })} />
            <RemoveButton what="the window" onClick={() => onValue(removed(value, index))} />
          </div>
        );
      })}
      <AddButton onClick={() => onValue([...value, { hours: "09:00-17:00", zone }])}>
        Add a window
      </AddButton>
    </div>
  );
}

/** `empty` says what no windows at all mean. `usualZone` is for the first window. */
export function WeeklyPicker(props: Props & { empty: string; usualZone?: string }) {
  const { value, onValue, empty, usualZone = viewerZone } = props;
  const [chosenZone, setChosenZone] = useState<string>();
  const [daily, setDaily] = useState(false);
  const [zone = chosenZone ?? usualZone, otherZone] = zonesOf(value);
  const moveTo = (name: string) => {
    setChosenZone(name);
    onValue(value.map((window) => ({ ...window, zone: name })));
  };
  return (
    <div class="rows">
      {otherZone === undefined && (
        <>
          <div class="row weekly-tools">
            {Object.entries(PRESETS).map(([name, window]) => (
              <Button key={name} small onClick={() => onValue([{ ...window, zone }])}>
                {name}
              </Button>
            ))}
            <Button small kind="quiet" disabled={value.length === 0} onClick={() => onValue([])}>
              Clear
            </Button>
            <span class="spacer" />
            <ZoneSelect value={zone} onValue={moveTo} />
          </div>
          <WeekGrid
            week={toWeek(value)}
            daily={daily}
            onWeek={(week) => onValue(toWindows(week, zone))}
          />
          <Checkbox
            label="A drag marks the same hours on each day"
            checked={daily}
            onValue={setDaily}
          />
        </>
      )}
      <p class="small" role="status">
        {value.length === 0 ? <span class="muted">{empty}</span> : describeWindows(value)}
      </p>
      <More title="To the minute, or in several zones" open={otherZone !== undefined}>
        <WindowList value={value} onValue={onValue} zone={zone} />
      </More>
    </div>
  );
}
