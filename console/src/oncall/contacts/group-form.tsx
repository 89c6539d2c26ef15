import { useState } from "preact/hooks";
import type { Save } from "../../api/saving";
import { useLoad } from "../../load";
import { href, navigate, useParam } from "../../router";
import { Card, Loaded, Page } from "../../ui";
import { listNames, saveDefinition, type ContactGroup, type Definition } from "../api";
import { replaced, type Editing } from "../forms/edit";
import { EditForm } from "../forms/edit-form";
import { Group, More, NameChoices, TextField } from "../forms/inputs";
import { WeeklyPicker } from "../forms/weekly-picker";
import { done } from "../forms/save";
import { undoOf } from "../undo";
import { HandoversCard } from "./handovers";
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
                empty="Always on duty. Drag over the week to choose hours."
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

function Rotas({ value: { rotas = [] }, onChange }: Editing<ContactGroup>) {
  const names = useLoad((signal) => listNames("rota", signal), []).data ?? [];
  if (names.length + rotas.length === 0) return null;
  return (
    <Group label="And whoever is on call in">
      <NameChoices names={names} value={rotas} onValue={(chosen) => onChange({ rotas: chosen })} />
    </Group>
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
          <Rotas value={group} onChange={change} />
        </div>
      </Card>
      <HandoversCard value={group} onChange={change} />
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
