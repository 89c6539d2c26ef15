// Rows of label matchers, and of name-value pairs.
import { useState } from "preact/hooks";
import type { Labels } from "../../api/client";
import { labelNames, labelValues } from "../../api/prometheus";
import { useDebounced, useLoadOnce } from "../../load";
import { Select, TextArea, TextInput } from "../../ui";
import type { Matcher } from "../matchers";
import { removed, replaced } from "./edit";
import { AddButton, optionsOf, RemoveButton, SuggestInput } from "./inputs";

const OPS = { "=": "is", "!=": "is not", "=~": "matches", "!~": "does not match" };

interface RowProps {
  row: Matcher;
  names?: string[];
  source?: string;
  onRow: (row: Matcher) => void;
  onRemove: () => void;
}

function MatcherRow({ row, names, source, onRow, onRemove }: RowProps) {
  const known = source !== undefined && names?.includes(row.name) ? row.name : "";
  const values = useLoadOnce(
    (signal) => (known && source ? labelValues(known, source, signal) : Promise.resolve([])),
    [known, source],
  );
  // Spaces at either end are a slip, as from a phone's keyboard, unless the label really has them.
  const [typed, setTyped] = useState("");
  const type = (text: string) => {
    setTyped(text);
    onRow({ ...row, value: values.data?.includes(text) ? text : text.trim() });
  };
  return (
    <div class="matcher-row">
      <SuggestInput
        aria-label="Label"
        placeholder="label"
        required={row.value !== ""}
        suggestions={names}
        value={row.name}
        onValue={(name) => onRow({ ...row, name: name.trim() })}
      />
      <Select
        aria-label="Comparison"
        options={optionsOf(OPS)}
        value={row.op}
        onValue={(op) => onRow({ ...row, op })}
      />
      <SuggestInput
        aria-label="Value"
        placeholder={row.op.includes("~") ? "regular expression" : "value"}
        suggestions={values.data}
        value={typed.trim() === row.value ? typed : row.value}
        onValue={type}
      />
      <RemoveButton what={`the matcher ${row.name}`} onClick={onRemove} />
    </div>
  );
}

/** Keeps its own rows, and reports those with a name. */
function useRows(initial: Matcher[], report: (rows: Matcher[]) => void) {
  const [rows, setRows] = useState(initial);
  const change = (next: Matcher[]) => {
    setRows(next);
    report(next.filter((row) => row.name !== ""));
  };
  return { rows, change, add: () => setRows([...rows, { name: "", op: "=", value: "" }]) };
}

/** `source` selects the series whose labels are suggested. */
export function MatcherEditor(props: {
  initial: Matcher[];
  source?: string;
  onValue: (matchers: Matcher[]) => void;
}) {
  const { rows, change, add } = useRows(props.initial, props.onValue);
  const source = useDebounced(props.source, 400);
  const wanted = rows.length > 0 ? source : undefined;
  const names = useLoadOnce(
    (signal) => (wanted ? labelNames(wanted, signal) : Promise.resolve([])),
    [wanted],
  );
  return (
    <div class="rows">
      {rows.map((row, index) => (
        <MatcherRow
          key={index}
          row={row}
          names={names.data?.filter((name) => !name.startsWith("__"))}
          source={source}
          onRow={(next) => change(replaced(rows, index, next))}
          onRemove={() => change(removed(rows, index))}
        />
      ))}
      <AddButton onClick={add}>Add a matcher</AddButton>
    </div>
  );
}

export function PairsEditor(props: {
  what: string;
  initial: Labels | undefined;
  onValue: (pairs: Labels) => void;
}) {
  const { what } = props;
  const { rows, change, add } = useRows(
    Object.entries(props.initial ?? {})
      .sort()
      .map(([name, value]) => ({ name, op: "=", value })),
    (named) => props.onValue(Object.fromEntries(named.map((row) => [row.name, row.value]))),
  );
  return (
    <div class="rows">
      {rows.map((row, index) => (
        <div key={index} class="pair-row">
          <TextInput
            aria-label={`Name of ${what}`}
            placeholder="name"
            required={row.value !== ""}
            value={row.name}
            onValue={(name) => change(replaced(rows, index, { ...row, name: name.trim() }))}
          />
          <TextArea
            aria-label={`Value of ${what}`}
            placeholder="value"
            rows={Math.min(row.value.split("\n").length, 5)}
            value={row.value}
            onValue={(value) => change(replaced(rows, index, { ...row, value }))}
          />
          <RemoveButton what={row.name || what} onClick={() => change(removed(rows, index))} />
        </div>
      ))}
      <AddButton onClick={add}>Add {what}</AddButton>
    </div>
  );
}
