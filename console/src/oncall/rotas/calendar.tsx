// The secret address at which a calendar program subscribes to a rota.
import { useState } from "preact/hooks";
import { rpc } from "../../api/client";
import { useLoadOnce } from "../../load";
import { Button, CodeBlock, Dialog, Field, LinkButton, Loaded, Select } from "../../ui";
import { ConfirmButton } from "../forms/actions";
import { done } from "../forms/save";

interface CalendarProps {
  rota: string;
  contacts: readonly string[];
}

function CalendarDialog({ rota, contacts, onClose }: CalendarProps & { onClose: () => void }) {
  const [contact, setContact] = useState("");
  const load = useLoadOnce(
    (signal) => rpc<{ url: string }>("RotaService/GetCalendar", { rota, contact }, signal),
    [rota, contact],
  );
  return (
    <Dialog title={`Calendar of ${rota}`} onClose={onClose}>
      <div class="stack">
        <Field label="Whose shifts">
          <Select
            options={[{ value: "", label: "Everyone's" }, ...contacts]}
            value={contact}
            onValue={setContact}
          />
        </Field>
        <p>
          Subscribe to this address in your calendar program. Anyone who has it can read this rota's
          shifts, and nothing else.
        </p>
        <Loaded from={load}>
          {({ url }) => (
            <div class="stack">
              <CodeBlock text={url} />
              <div class="row">
                <LinkButton href={url.replace(/^https?/, "webcal")}>Open in my calendar</LinkButton>
                <ConfirmButton
                  label="Reset the address"
                  question={`Reset the calendar address of ${rota}?`}
                  action={async (saving) => {
                    await saving
                      .write("RotaService/GetCalendar", { rota, reset: true })
                      .finally(load.reload);
                    done("The calendar has a new address");
                  }}
                >
                  Everyone's subscriptions to this rota stop working. This cannot be undone.
                </ConfirmButton>
              </div>
            </div>
          )}
        </Loaded>
      </div>
    </Dialog>
  );
}

export function CalendarButton(props: CalendarProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button needs="alerting" onClick={() => setOpen(true)}>
        Calendar
      </Button>
      {open && <CalendarDialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
