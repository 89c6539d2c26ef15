import { plural } from "../../format/values";
import { useLoad } from "../../load";
import { href, useParam } from "../../router";
import { Badge, Card, Empty, LinkButton, Loaded, Page, SearchInput, Time } from "../../ui";
import { listAll, listDefinitions, type ChannelStatus, type Definition } from "../api";
import { DefinitionActions, DefinitionNotes } from "../definitions";
import { channelName } from "../words";
import { ContactTabs, NameLine, TestButton } from "./parts";

const MOST_SHOWN = 200;

async function loadContacts(signal: AbortSignal) {
  const [contacts, groups, rotas, channels] = await Promise.all([
    listDefinitions("contact", signal),
    listDefinitions("contact_group", signal),
    listDefinitions("rota", signal),
    listAll<ChannelStatus>("AlertService/ListChannels", "channels", {}, signal),
  ]);
  return { contacts, groups, rotas, channels };
}

function ChannelLine({ status }: { status: ChannelStatus }) {
  const { contact, channel, address, waiting, failures, failing_since_ms, last_answer } = status;
  return (
    <div class="small">
      <span class="muted channel-kind">{channelName(channel)}</span> {address}{" "}
      {waiting > 0 && <Badge>{plural(waiting, "notice")} waiting</Badge>}
      {failures > 0 && (
        <div class="problem">
          Failing since <Time ms={failing_since_ms ?? NaN} />: {last_answer}{" "}
          <a href={href("/history", { contact, kind: "failures" })}>History</a>
        </div>
      )}
    </div>
  );
}

interface RowProps {
  contact: Definition<"contact">;
  groups: Definition<"contact_group">[];
  rotas: Definition<"rota">[];
  channels: ChannelStatus[];
  onChanged: () => void;
}

function ContactRow({ contact, groups, rotas, channels, onChanged }: RowProps) {
  const { name, disabled } = contact.contact;
  const memberOf = [
    ...groups.filter((group) =>
      group.contact_group.contacts.some((member) => member.name === name),
    ),
    ...rotas.filter(({ rota }) => rota.layers.some((layer) => layer.contacts.includes(name))),
  ];
  return (
    <li aria-label={name}>
      <div class="cell">
        <NameLine of={contact} disabled={disabled} editPath="/contacts/edit" />
        <span class="muted small">
          {memberOf.length > 0 ? (
            `in ${memberOf.map((group) => group.name).join(", ")}`
          ) : (
            <>
              In no group or rota, so no rule tells it.{" "}
              <a
                href={
                  groups.some((group) => !group.file)
                    ? href("/contacts/groups")
                    : href("/contacts/groups/edit", { member: name })
                }
              >
                Put it in one
              </a>
            </>
          )}
        </span>
      </div>
      <div class="cell">
        {channels
          .filter((status) => status.contact === name)
          .map((status, index) => (
            <ChannelLine key={index} status={status} />
          ))}
        <DefinitionNotes of={contact} />
      </div>
      <div class="row row-actions">
        <TestButton name={name} contacts={[name]} />
        <DefinitionActions
          of={contact}
          disabled={disabled}
          onChanged={onChanged}
          consequence="Its addresses and secrets are forgotten."
        />
      </div>
    </li>
  );
}

export function ContactsPage() {
  const [search, setSearch] = useParam("q");
  const load = useLoad(loadContacts, []);
  const create = (
    <LinkButton needs="alerting" kind="primary" icon="plus" href={href("/contacts/edit")}>
      New contact
    </LinkButton>
  );
  return (
    <Page title="Contacts" actions={create}>
      <ContactTabs current="Contacts" />
      <Loaded from={load}>
        {({ contacts, ...rest }) => {
          const found = contacts.filter(({ name }) =>
            name.toLowerCase().includes(search.trim().toLowerCase()),
          );
          return (
            <>
              {(contacts.length > 10 || search) && (
                <div class="row">
                  <SearchInput label="Search contacts" value={search} onValue={setSearch} />
                </div>
              )}
              <Card flush>
                {found.length === 0 && (
                  <Empty icon="person" title={search ? "No contact matches" : "No contacts yet"}>
                    A contact is a person or a system to tell: by email, phone, webhook, chat or
                    PagerDuty. Contacts form groups, and rules name groups.
                  </Empty>
                )}
                <ul class="people" aria-label="Contacts">
                  {found.slice(0, MOST_SHOWN).map((contact) => (
                    <ContactRow
                      key={contact.name + contact.file}
                      contact={contact}
                      {...rest}
                      onChanged={load.reload}
                    />
                  ))}
                </ul>
                {found.length > MOST_SHOWN && (
                  <div class="pager muted">
                    Search to find the other {plural(found.length - MOST_SHOWN, "contact")}.
                  </div>
                )}
              </Card>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
