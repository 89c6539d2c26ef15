import { useState } from "preact/hooks";
import type { Save } from "../../api/saving";
import { useLoad } from "../../load";
import { href, navigate, useParam } from "../../router";
import { Card, Field, Loaded, Page, Select } from "../../ui";
import {
  listNames,
  saveDefinition,
  type ContactGroup,
  type Definition,
  type Handover,
} from "../api";
import { patched, replaced, type Editing } from "../forms/edit";
import { EditForm } from "../forms/edit-form";
import { DurationField, Group, More, NameChoices, TextField } from "../forms/inputs";
import { WeeklyPicker } from "../forms/weekly-picker";
import { done } from "../forms/save";
import { undoOf } from "../undo";
import { Editable, useEdited } from "./parts";

function Members({ value: { contacts }, onChange }: Editing<ContactGroup>) {
  const names = useLoad((signal) => listNames("contact", signal), []);
  const members = contacts.map((member) => member.name);
  const choose = (chosen: string[]) => {
    const added = chosen.filter((name) => !members.includes(name)).map((name) => ({ name }));
    onChange({
      contacts: [...contacts.filter((member) => chosen.includes(member.name)), ...added],
    });
  };
  return (
    <>
      <Group label="Members">
        <Loaded from={names}>
          {(all) =>
            all.length + members.length > 0 ? (
              <NameChoices names={all} value={members} onValue={choose} />
            ) : (
              <a href={href("/contacts/edit")}>There are no contacts yet: make one first</a>
            )
          }
        </Loaded>
      </Group>
      {contacts.length > 0 && (
        <Group label="On duty">
          {contacts.map(({ name, hours = [] }, index) => (
            <More
              key={`${name}/${members.slice(0, index).filter((each) => each === name).length}`}
              title={`${name}: ${hours.length > 0 ? "in these hours" : "always"}`}
              open={hours.length > 0}
            >
              <WeeklyPicker
                value={hours}
                empty="Always on duty. Drag over the week to make a rota."
                onValue={(windows) =>
                  onChange({ contacts: replaced(contacts, index, { name, hours: windows }) })
                }
              />
            </More>
          ))}
        </Group>
      )}
    </>
  );
}

interface HandoverProps {
  label: string;
  hint: string;
  usualWait: string;
  groups: string[];
  value: Handover | undefined;
  onValue: (value: Handover | undefined) => void;
}

function HandoverFields({ label, hint, usualWait, groups, value, onValue }: HandoverProps) {
  return (
    <div class="channel-main">
      <Field label={label} hint={hint}>
        <Select
          options={[{ value: "", label: "No one" }, ...groups]}
          value={value?.to ?? ""}
          onValue={(to) => onValue(to ? { after: usualWait, ...value, to } : undefined)}
        />
      </Field>
      {value && (
        <DurationField
          label="After"
          value={value.after}
          onValue={(after) => onValue(patched(value, { after }))}
        />
      )}
    </div>
  );
}

function GroupForm({
  stored,
  reload,
}: {
  stored?: Definition<"contact_group">;
  reload: () => void;
}) {
  const [member] = useParam("member");
  const [group, setGroup] = useState<ContactGroup>(
    stored?.contact_group ?? { name: "", contacts: member ? [{ name: member }] : [] },
  );
  const change = (keys: Partial<ContactGroup>) => setGroup((old) => ({ ...old, ...keys }));
  const names = useLoad((signal) => listNames("contact_group", signal), []);
  const others = (names.data ?? []).filter((name) => name !== group.name);
  const save: Save = async (saving) => {
    const saved = await saveDefinition(
      "contact_group",
      { ...group, name: group.name.trim() },
      stored,
      saving,
    );
    done(`Saved ${saved.name}`, undoOf(stored, saved));
    navigate("/contacts/groups");
  };
  return (
    <EditForm
      value={group}
      save={save}
      reload={reload}
      saveLabel="Save the group"
      cancelHref={href("/contacts/groups")}
    >
      <Card>
        <div class="stack">
          {!stored && (
            <TextField
              required
              label="Name"
              hint="Rules refer to it by this name, so it cannot be changed later."
              value={group.name}
              onValue={(name) => change({ name })}
            />
          )}
          <Members value={group} onChange={change} />
        </div>
      </Card>
      <Card title="If that is not enough">
        <div class="stack">
          <HandoverFields
            label="Escalate to"
            hint="While no one acknowledges an alert."
            usualWait="15m"
            groups={others}
            value={group.escalate}
            onValue={(escalate) => change({ escalate })}
          />
          <HandoverFields
            label="Fall back to"
            hint="While a member's channel keeps failing."
            usualWait="5m"
            groups={others}
            value={group.fallback}
            onValue={(fallback) => change({ fallback })}
          />
        </div>
      </Card>
    </EditForm>
  );
}

export function ContactGroupPage() {
  const [name, load] = useEdited("contact_group");
  return (
    <Page
      title={name || "New contact group"}
      crumbs={[{ label: "Contact groups", href: href("/contacts/groups") }]}
    >
      <Loaded from={load}>
        {(stored) => (
          <Editable stored={stored}>
            <GroupForm stored={stored ?? undefined} reload={load.reload} />
          </Editable>
        )}
      </Loaded>
    </Page>
  );
}
