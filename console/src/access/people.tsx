// Those who are signed in with the company's account.
import { fetchText } from "../api/client";
import { useLoad } from "../load";
import { ConfirmButton } from "../oncall/forms/actions";
import { Card, Loaded, Table, Time, toast, type Column } from "../ui";

interface Person {
  person: string;
  name: string;
  roles: string;
  expires_at_ms: number;
}

const columns = (reload: () => void): Column<Person>[] => [
  { title: "Name", sort: (one) => one.name, cell: (one) => <strong>{one.name}</strong> },
  { title: "Roles", cell: (one) => one.roles },
  { title: "Until", wide: true, cell: (one) => <Time ms={one.expires_at_ms} /> },
  {
    title: "",
    numeric: true,
    cell: ({ person }) => (
      <ConfirmButton
        small
        label="End sessions"
        question={`Sign out ${person} everywhere?`}
        action={async () => {
          const path = `api/v1/sessions?person=${encodeURIComponent(person)}`;
          await fetchText(path, { method: "DELETE" }).finally(reload);
          toast(`Signed out ${person}`);
        }}
      >
        They can sign in again for as long as the provider lets them. Tokens that they made stay.
      </ConfirmButton>
    ),
  },
];

export function People() {
  const load = useLoad(
    async (signal) =>
      (JSON.parse(await fetchText("api/v1/sessions", { signal })) as { people: Person[] }).people,
    [],
  );
  return (
    <Loaded from={load}>
      {(people) =>
        people.length > 0 && (
          <Card flush title="People who are signed in">
            <Table
              stacked
              label="People"
              rows={people}
              rowKey={(one) => one.person}
              columns={columns(load.reload)}
            />
          </Card>
        )
      }
    </Loaded>
  );
}
