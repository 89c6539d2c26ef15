import { useState } from "preact/hooks";
import type { Save } from "../../api/saving";
import { serverNow } from "../../clock";
import { viewerZone } from "../../format/zones";
import { useLoad } from "../../load";
import { href, navigate } from "../../router";
import { Button, Card, Checkbox, Field, Loaded, Page, Select, TextInput } from "../../ui";
import { listNames, saveDefinition, type Definition, type Rota, type RotaLayer } from "../api";
import { HandoversCard } from "../contacts/handovers";
import { Editable, useEdited } from "../contacts/parts";
import { patched, removed, replaced, type Editing } from "../forms/edit";
import { EditForm } from "../forms/edit-form";
import { AddButton, Group, More, RemoveButton, TextField, optionsOf } from "../forms/inputs";
import { done } from "../forms/save";
import { WeeklyPicker, ZoneSelect } from "../forms/weekly-picker";
import { undoOf } from "../undo";

const TURNS = optionsOf({ "1d": "A day", "1w": "A week", "2w": "Two weeks" });

/** Its first turn began on a Monday that has passed in every zone, so that someone is on call at once. */
function newLayer(): RotaLayer {
  const day = new Date(serverNow() - 2 * 864e5);
  day.setUTCDate(day.getUTCDate() - ((day.getUTCDay() + 6) % 7));
  return { contacts: [], turn: "1w", start: `${day.toISOString().slice(0, 10)} 09:00` };
}

function movedUp<T>(list: readonly T[], index: number): T[] {
  const others = removed(list, index);
  return [
    ...others.slice(0, index - 1),
    ...list.slice(index, index + 1),
    ...others.slice(index - 1),
  ];
}

function WallTimeField(props: {
  label: string;
  hint: string;
  required?: boolean;
  value: string | undefined;
  onValue: (time: string) => void;
}) {
  const { label, hint, required, value = "", onValue } = props;
  // The picker cannot hold every form that YAML may have, such as a time with an offset.
  const [picks] = useState(/^(\d{4}-\d\d-\d\d[ T]\d\d:\d\d)?$/.test(value));
  return (
    <Field label={label} hint={hint}>
      <TextInput
        required={required}
        type={picks ? "datetime-local" : "text"}
        value={picks ? value.replace(" ", "T") : value}
        onValue={(time) => onValue(picks ? time.replace("T", " ") : time)}
      />
    </Field>
  );
}

function Turns({ value: { contacts }, onChange, names }: Editing<RotaLayer> & { names: string[] }) {
  return (
    <Group label="Who takes turns, in order">
      <div class="rows">
        {contacts.map((contact, index) => (
          <div key={index} class="turn-row">
            <Select
              aria-label={`Turn ${index + 1}`}
              options={names}
              value={contact}
              onValue={(name) => onChange({ contacts: replaced(contacts, index, name) })}
            />
            <Button
              kind="quiet"
              icon="up"
              title={`Move ${contact} up`}
              disabled={index === 0}
              onClick={() => onChange({ contacts: movedUp(contacts, index) })}
            />
            <RemoveButton
              what={contact}
              onClick={() => onChange({ contacts: removed(contacts, index) })}
            />
          </div>
        ))}
        {names.length > 0 ? (
          <Select
            aria-label="Add a contact"
            options={[{ value: "", label: "Add a contact…" }, ...names]}
            value=""
            onValue={(name) => onChange({ contacts: [...contacts, name] })}
          />
        ) : (
          <a href={href("/contacts/edit")}>There are no contacts yet: make one first</a>
        )}
      </div>
    </Group>
  );
}

function LayerFields(props: Editing<RotaLayer> & { names: string[]; zone: string }) {
  const { value, onChange, zone } = props;
  const hours = (value.hours ?? []).map((window) => ({ zone, ...window }));
  return (
    <div class="stack">
      <Turns {...props} />
      <div class="field-pair">
        <Field label="A turn lasts">
          <Select
            options={TURNS}
            value={value.turn ?? "1w"}
            onValue={(turn) => onChange({ turn })}
          />
        </Field>
        <WallTimeField
          required
          label="The first turn starts"
          hint={`Every handover is at this time of day in ${zone}.`}
          value={value.start}
          onValue={(start) => onChange({ start })}
        />
      </div>
      <More title="Only in some hours" open={hours.length > 0}>
        <WeeklyPicker
          value={hours}
          usualZone={zone}
          empty="At all hours."
          // Windows without a zone of their own follow the rota's.
          onValue={(windows) =>
            onChange({
              hours: windows.map((each) =>
                each.zone === zone ? patched(each, { zone: "" }) : each,
              ),
            })
          }
        />
      </More>
      <More title="Name and end" open={Boolean(value.name ?? value.end)}>
        <div class="field-pair">
          <TextField label="Layer name" value={value.name} onValue={(name) => onChange({ name })} />
          <WallTimeField
            label="It ends"
            hint="Empty for never."
            value={value.end}
            onValue={(end) => onChange({ end })}
          />
        </div>
      </More>
    </div>
  );
}

function Layers({ value: { layers, zone }, onChange, names }: Editing<Rota> & { names: string[] }) {
  // The fields have state of their own, which must not pass to another layer.
  const [arrangement, setArrangement] = useState(0);
  const arrange = (arranged: RotaLayer[]) => {
    setArrangement(arrangement + 1);
    onChange({ layers: arranged });
  };
  const actions = (index: number) => (
    <>
      {index > 0 && (
        <Button
          kind="quiet"
          icon="up"
          title="Move up"
          onClick={() => arrange(movedUp(layers, index))}
        />
      )}
      <RemoveButton what="the layer" onClick={() => arrange(removed(layers, index))} />
    </>
  );
  return (
    <>
      {layers.map((layer, index) => (
        <Card
          key={`${arrangement}/${index}`}
          title={`Layer ${index + 1}`}
          actions={layers.length > 1 && actions(index)}
        >
          <LayerFields
            value={layer}
            names={names}
            zone={zone ?? "UTC"}
            onChange={(keys) => onChange({ layers: replaced(layers, index, patched(layer, keys)) })}
          />
        </Card>
      ))}
      <div class="row">
        <AddButton onClick={() => onChange({ layers: [...layers, newLayer()] })}>
          Add a layer
        </AddButton>
        <span class="muted small">A later layer wins in its hours, as for nights or weekends.</span>
      </div>
    </>
  );
}

function RotaForm({ stored, reload }: { stored?: Definition<"rota">; reload: () => void }) {
  const [rota, setRota] = useState<Rota>(
    () => stored?.rota ?? { name: "", zone: viewerZone, layers: [newLayer()] },
  );
  const change = (keys: Partial<Rota>) => setRota((old) => ({ ...old, ...keys }));
  const contacts = useLoad((signal) => listNames("contact", signal), []);
  const save: Save = async (saving) => {
    const saved = await saveDefinition("rota", { ...rota, name: rota.name.trim() }, stored, saving);
    done(`Saved ${saved.name}`, undoOf(stored, saved));
    navigate("/rotas/show", { name: saved.name });
  };
  return (
    <EditForm
      value={rota}
      save={save}
      reload={reload}
      saveLabel="Save the rota"
      cancelHref={stored ? href("/rotas/show", { name: stored.name }) : href("/rotas")}
    >
      <Card>
        <div class="stack">
          {!stored && (
            <TextField
              required
              label="Name"
              hint="Rules and groups refer to it by this name, so it cannot be changed later."
              value={rota.name}
              onValue={(name) => change({ name })}
            />
          )}
          <Field label="Time zone" hint="Handovers follow this zone's clock.">
            <ZoneSelect value={rota.zone ?? "UTC"} onValue={(zone) => change({ zone })} />
          </Field>
          <Checkbox
            label="Times with no one on call are meant: tell no one then, and do not warn of them"
            checked={rota.allow_gaps ?? false}
            onValue={(allow_gaps) => change({ allow_gaps })}
          />
        </div>
      </Card>
      <Loaded from={contacts}>
        {(names) => (
          <div class="stack">
            <Layers value={rota} onChange={change} names={names} />
          </div>
        )}
      </Loaded>
      <HandoversCard value={rota} onChange={change} />
    </EditForm>
  );
}

export function EditRotaPage() {
  const [name, load] = useEdited("rota");
  return (
    <Page title={name || "New rota"} crumbs={[{ label: "On call", href: href("/rotas") }]}>
      <Loaded from={load}>
        {(stored) => (
          <Editable stored={stored}>
            <RotaForm stored={stored ?? undefined} reload={load.reload} />
          </Editable>
        )}
      </Loaded>
    </Page>
  );
}
