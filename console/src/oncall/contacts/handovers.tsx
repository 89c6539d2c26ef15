// Whom a contact group or a rota turns to: its escalation and its fallback.
import { useLoad } from "../../load";
import { Card, Field, Select } from "../../ui";
import { listNames, listRecipients, type Handover } from "../api";
import { patched, type Editing } from "../forms/edit";
import { DurationField } from "../forms/inputs";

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

export function HandoversCard({
  value,
  onChange,
}: Editing<{ name: string; escalate?: Handover; fallback?: Handover }>) {
  const recipients = useLoad(listRecipients, []);
  const groups = useLoad((signal) => listNames("contact_group", signal), []);
  const others = (names: string[] = []) => names.filter((name) => name !== value.name);
  return (
    <Card title="If that is not enough">
      <div class="stack">
        <HandoverFields
          label="Escalate to"
          hint="While no one acknowledges an alert."
          usualWait="15m"
          groups={others(recipients.data)}
          value={value.escalate}
          onValue={(escalate) => onChange({ escalate })}
        />
        <HandoverFields
          label="Fall back to"
          hint="While a member's channel keeps failing."
          usualWait="5m"
          groups={others(groups.data)}
          value={value.fallback}
          onValue={(fallback) => onChange({ fallback })}
        />
      </div>
    </Card>
  );
}
