import { useLoad } from "../../load";
import { href } from "../../router";
import { Card, Empty, LinkButton, Loaded, Page } from "../../ui";
import { listDefinitions, type Definition } from "../api";
import { DefinitionActions, DefinitionNotes } from "../definitions";
import { describeWindows } from "../weekly";
import { ContactTabs, NameLine, TestButton } from "./parts";

function GroupRow({
  group,
  onChanged,
}: {
  group: Definition<"contact_group">;
  onChanged: () => void;
}) {
  const { name, disabled, contacts, rotas = [], escalate, fallback } = group.contact_group;
  return (
    <li aria-label={name}>
      <div class="cell">
        <NameLine of={group} disabled={disabled} editPath="/contacts/groups/edit" />
        {escalate && (
          <span class="muted small">
            escalates to {escalate.to} after {escalate.after}
          </span>
        )}
        {fallback && <span class="muted small">falls back to {fallback.to}</span>}
      </div>
      <div class="cell small">
        {contacts.length + rotas.length === 0 && <span class="problem">It has no members.</span>}
        {contacts.map(({ name: member, hours = [] }, index) => (
          <div key={index}>
            {member} <span class="muted">{describeWindows(hours)}</span>
          </div>
        ))}
        {rotas.map((rota) => (
          <div key={rota}>
            <span class="muted">whoever is on call in</span>{" "}
            <a href={href("/rotas/show", { name: rota })}>{rota}</a>
          </div>
        ))}
        <DefinitionNotes of={group} />
      </div>
      <div class="row row-actions">
        {contacts.length > 0 && (
          <TestButton
            isGroup
            name={name}
            contacts={[...new Set(contacts.map((member) => member.name))]}
          />
        )}
        <DefinitionActions
          of={group}
          disabled={disabled}
          onChanged={onChanged}
          consequence="Its contacts stay."
        />
      </div>
    </li>
  );
}

export function ContactGroupsPage() {
  const load = useLoad((signal) => listDefinitions("contact_group", signal), []);
  const create = (
    <LinkButton needs="alerting" kind="primary" icon="plus" href={href("/contacts/groups/edit")}>
      New group
    </LinkButton>
  );
  return (
    <Page title="Contacts" actions={create}>
      <ContactTabs current="Groups" />
      <Loaded from={load}>
        {(groups) => (
          <Card flush>
            {groups.length === 0 && (
              <Empty icon="person" title="No contact groups yet">
                Rules tell groups. A group says who is on duty when, and whom to turn to if no one
                answers.
              </Empty>
            )}
            <ul class="people" aria-label="Contact groups">
              {groups.map((group) => (
                <GroupRow key={group.name + group.file} group={group} onChanged={load.reload} />
              ))}
            </ul>
          </Card>
        )}
      </Loaded>
    </Page>
  );
}
