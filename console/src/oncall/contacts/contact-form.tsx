import { useRef, useState } from "preact/hooks";
import type { Save } from "../../api/saving";
import { zoneNames } from "../../format/zones";
import { href, navigate } from "../../router";
import { Button, Card, Checkbox, Field, Loaded, Page, Select } from "../../ui";
import { saveDefinition, type Definition } from "../api";
import { patched, removed, replaced } from "../forms/edit";
import { EditForm } from "../forms/edit-form";
import { Group, TextField } from "../forms/inputs";
import { done } from "../forms/save";
import { undoOf } from "../undo";
import { ChannelCard } from "./channel-fields";
import { CHANNEL_KINDS, channelsOf, withChannels } from "./channels";
import { Editable, useEdited } from "./parts";

function ContactForm({ stored, reload }: { stored?: Definition<"contact">; reload: () => void }) {
  const contact = stored?.contact ?? { name: "" };
  const [name, setName] = useState(contact.name);
  const [zone, setZone] = useState(contact.zone ?? "");
  const [report, setReport] = useState(contact.weekly_report ?? false);
  const [rows, setRows] = useState(() =>
    channelsOf(contact).map((channel, key) => ({ key, channel })),
  );
  const nextKey = useRef(rows.length);
  const hasMail = rows.some(({ channel }) => channel.kind.key === "email");
  const save: Save = async (saving) => {
    if (rows.length === 0) throw new Error("add a channel on which it can be reached");
    const channels = rows.map((row) => row.channel);
    const saved = await saveDefinition(
      "contact",
      withChannels(
        patched(contact, {
          name: name.trim(),
          zone,
          weekly_report: (report && hasMail) || undefined,
        }),
        channels,
      ),
      stored,
      saving,
    );
    done(`Saved ${saved.name}`, undoOf(stored, saved));
    navigate("/contacts");
  };
  return (
    <EditForm
      value={[name, zone, report, rows.map(({ channel }) => [channel.kind.key, channel.settings])]}
      save={save}
      reload={reload}
      saveLabel="Save the contact"
      cancelHref={href("/contacts")}
    >
      {!stored && (
        <Card>
          <TextField
            required
            label="Name"
            hint="Groups refer to it by this name, so it cannot be changed later."
            value={name}
            onValue={setName}
          />
        </Card>
      )}
      {rows.map(({ key, channel }, index) => (
        <ChannelCard
          key={key}
          channel={channel}
          onChannel={(next) => setRows(replaced(rows, index, { key, channel: next }))}
          onRemove={() => setRows(removed(rows, index))}
        />
      ))}
      <Group label={rows.length === 0 ? "How is it reached?" : "Add another channel"}>
        <div class="row">
          {CHANNEL_KINDS.map((kind) => (
            <Button
              key={kind.key}
              small
              icon="plus"
              onClick={() =>
                setRows([...rows, { key: nextKey.current++, channel: { kind, settings: {} } }])
              }
            >
              {kind.label}
            </Button>
          ))}
        </div>
      </Group>
      <Field label="Time zone" hint="The weekly report counts pages at night by this clock.">
        <Select
          options={[{ value: "", label: "That of their rota" }, ...zoneNames()]}
          value={zone}
          onValue={setZone}
        />
      </Field>
      {hasMail && (
        <Checkbox label="Mail the weekly report on Mondays" checked={report} onValue={setReport} />
      )}
    </EditForm>
  );
}

export function ContactPage() {
  const [name, load] = useEdited("contact");
  return (
    <Page title={name || "New contact"} crumbs={[{ label: "Contacts", href: href("/contacts") }]}>
      <Loaded from={load}>
        {(stored) => (
          <Editable stored={stored}>
            <ContactForm stored={stored ?? undefined} reload={load.reload} />
          </Editable>
        )}
      </Loaded>
    </Page>
  );
}
