// Swaps and holidays. They are definitions of their own, so a rota from a file can have them too.
import { useState } from "preact/hooks";
import type { Save } from "../../api/saving";
import { serverNow } from "../../clock";
import { toLocalInput } from "../../format/time";
import { viewerZone } from "../../format/zones";
import { useLoad } from "../../load";
import { Button, Card, ErrorNote, Field, Select, TextInput } from "../../ui";
import { listNames, saveDefinition, type Definition } from "../api";
import { DefinitionNotes, FileBadge } from "../definitions";
import { ActionButton, FormDialog } from "../forms/actions";
import { done } from "../forms/save";
import { undoOf } from "../undo";
import { shiftSpan, type RotaShifts, type Shift } from "./shifts";

const DAY_MS = 864e5;

interface OverrideProps {
  rota: string;
  /** The shift to be covered, if the override is for one. */
  shift?: Shift;
}

function OverrideDialog({ rota, shift, onClose }: OverrideProps & { onClose: () => void }) {
  const [span] = useState(() => ({
    start: Math.max(Number(shift?.start_ms ?? 0), serverNow()),
    end: Number(shift?.end_ms ?? serverNow() + DAY_MS),
  }));
  const [form, setForm] = useState({
    contact: "",
    replaces: "",
    start: toLocalInput(span.start),
    end: toLocalInput(span.end),
  });
  const change = (keys: Partial<typeof form>) => setForm((old) => ({ ...old, ...keys }));
  const contacts = useLoad((signal) => listNames("contact", signal), []);
  const names = contacts.data ?? [];
  // A time that was not edited keeps its instant, even in an hour that the clock repeats.
  const instant = (key: keyof typeof span) =>
    form[key] === toLocalInput(span[key]) ? span[key] : new Date(form[key]).getTime();
  const text = (ms: number) => new Date(ms).toISOString().replace(/\.\d+Z$/, "Z");
  const save: Save = async (saving) => {
    if (instant("end") <= serverNow()) throw new Error("The override would end in the past.");
    const body = {
      rota,
      contact: form.contact,
      replaces: form.replaces || undefined,
      start: text(instant("start")),
      end: text(instant("end")),
    };
    const saved = await saveDefinition("rota_override", body, undefined, saving);
    done(`Added an override for ${form.contact}`, undoOf(undefined, saved));
  };
  return (
    <FormDialog
      title={`Override in ${rota}`}
      submitLabel="Add the override"
      value={form}
      action={save}
      onClose={onClose}
    >
      <ErrorNote error={contacts.error} retry={contacts.reload} />
      <Field label="Who is on call">
        <Select
          required
          options={[{ value: "", label: "Choose a contact" }, ...names]}
          value={form.contact}
          onValue={(contact) => change({ contact })}
        />
      </Field>
      <Field label="In place of" hint="For a holiday, name who is away: only their shifts change.">
        <Select
          options={[{ value: "", label: "Whoever would be" }, ...names]}
          value={form.replaces}
          onValue={(replaces) => change({ replaces })}
        />
      </Field>
      <div class="field-pair">
        {(["start", "end"] as const).map((key) => (
          <Field key={key} label={key === "start" ? "From" : "Until"} hint={viewerZone}>
            <TextInput
              required
              type="datetime-local"
              value={form[key]}
              onValue={(time) => change({ [key]: time })}
            />
          </Field>
        ))}
      </div>
    </FormDialog>
  );
}

export function OverrideButton({ small, ...props }: OverrideProps & { small?: boolean }) {
  // The page may be refreshed while the dialog is open.
  const [asked, setAsked] = useState<OverrideProps>();
  return (
    <>
      <Button needs="alerting" small={small} onClick={() => setAsked(props)}>
        Override
      </Button>
      {asked && <OverrideDialog {...asked} onClose={() => setAsked(undefined)} />}
    </>
  );
}

function RemoveOverride({ stored }: { stored: Definition<"rota_override"> }) {
  const { kind, name, version, file } = stored;
  if (file) return <FileBadge file={file} />;
  const remove: Save = async (saving) => {
    await saving.write("DefinitionService/Delete", { kind, name, version });
    done("Removed the override", undoOf(stored, undefined));
  };
  return <ActionButton small label="Remove" action={remove} />;
}

/** Those that have not ended. */
export function OverridesCard(props: { of: RotaShifts; stored: Definition<"rota_override">[] }) {
  const { overrides } = props.of;
  if (overrides.length === 0) return null;
  const byName = new Map(props.stored.map((each) => [each.name, each]));
  return (
    <Card title="Overrides">
      <ul class="plain-list">
        {overrides.map((override) => {
          const stored = byName.get(override.name);
          return (
            <li key={override.name}>
              <div class="row">
                <span>
                  <strong>{override.contact}</strong>
                  {override.replaces && ` in place of ${override.replaces}`}{" "}
                  <span class="muted">{shiftSpan(override)}</span>
                </span>
                <span class="spacer" />
                {stored && <RemoveOverride stored={stored} />}
              </div>
              {stored && <DefinitionNotes of={stored} />}
            </li>
          );
        })}
      </ul>
    </Card>
  );
}
