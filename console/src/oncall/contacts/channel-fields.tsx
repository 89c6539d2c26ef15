import { useState } from "preact/hooks";
import { Button, Card, Checkbox, Field, TextArea, TextInput } from "../../ui";
import type { JsonObject } from "../api";
import { isObject, patched, textOf, type Editing } from "../forms/edit";
import { ChoiceField, Group, More, RemoveButton } from "../forms/inputs";
import { PairsEditor } from "../forms/matcher-editor";
import { isStoredSecret, type Channel, type Setting } from "./channels";

const SEND_RESOLVED: Setting = {
  key: "send_resolved",
  label: "Also tell when an alert ends",
  type: "on",
};
const FROM_LEVEL: Record<string, string> = {
  info: "All levels",
  warning: "Warning and critical",
  critical: "Critical only",
};

function SettingField({
  setting,
  required,
  value,
  onChange,
}: Editing<JsonObject> & { setting: Setting; required?: boolean }) {
  const { key, label, type, hint, placeholder } = setting;
  // Emptying the field brings the stored secret back.
  const [stored, setStored] = useState(isStoredSecret(value[key]) ? textOf(value[key]) : "");
  if (type === "on" || type === "off") {
    const usual = type === "on";
    const checked = value[key] === undefined ? usual : /^(true|yes|on)$/i.test(textOf(value[key]));
    return (
      <Checkbox
        label={label}
        checked={checked}
        onValue={(on) => onChange({ [key]: on === usual ? undefined : on })}
      />
    );
  }
  const forget = () => {
    setStored("");
    onChange({ [key]: undefined });
  };
  const input = {
    value: stored && value[key] === stored ? "" : textOf(value[key]),
    placeholder: stored ? "Stored, and hidden. Type to replace it." : placeholder,
    required: required && !stored,
  };
  const long = type?.startsWith("long");
  const set = (text: string) =>
    onChange({ [key]: (type === "secret" ? text.trim() : text) || stored });
  return (
    <div class="with-remove">
      <Field label={label} hint={hint}>
        {long ? (
          <TextArea class="mono" {...input} onValue={set} />
        ) : (
          <TextInput {...input} onValue={set} />
        )}
      </Field>
      {stored && !required && <Button onClick={forget}>Remove</Button>}
    </div>
  );
}

export function ChannelCard({
  channel,
  onChannel,
  onRemove,
}: {
  channel: Channel;
  onChannel: (channel: Channel) => void;
  onRemove: () => void;
}) {
  const { kind, settings } = channel;
  const editing = {
    value: settings,
    onChange: (change: JsonObject) => onChannel({ kind, settings: patched(settings, change) }),
  };
  const more = [...kind.more, SEND_RESOLVED];
  const hasHeaders = kind.key === "webhook";
  const shown = [
    kind.main.key,
    "min_level",
    ...more.map(({ key }) => key),
    ...(hasHeaders ? ["headers"] : []),
  ];
  const others = Object.keys(settings).filter((key) => !shown.includes(key));
  const headers = Object.entries(isObject(settings.headers) ? settings.headers : {}).map(
    ([name, text]) => [name, textOf(text)] as const,
  );
  return (
    <Card title={kind.label} actions={<RemoveButton what={kind.label} onClick={onRemove} />}>
      <div class="rows">
        <div class="channel-main">
          <SettingField
            required={others.length === 0 && !("app_token" in settings)}
            setting={kind.main}
            {...editing}
          />
          <ChoiceField
            label="Told of"
            choices={FROM_LEVEL}
            value={textOf(settings.min_level) || kind.from}
            onValue={(level) =>
              editing.onChange({ min_level: level === kind.from ? undefined : level })
            }
          />
        </div>
        <More title="More settings" open={shown.slice(2).some((key) => key in settings)}>
          {more.map((setting) => (
            <SettingField key={setting.key} setting={setting} {...editing} />
          ))}
          {hasHeaders && (
            <Group
              label="Headers"
              hint={
                headers.length > 0 && "A stored value shows as <secret:…>. Leave that to keep it."
              }
            >
              <PairsEditor
                what="a header"
                initial={Object.fromEntries(headers)}
                onValue={(pairs) =>
                  editing.onChange({ headers: Object.keys(pairs).length > 0 ? pairs : undefined })
                }
              />
            </Group>
          )}
        </More>
        {others.length > 0 && <p class="muted small">Kept as they are: {others.join(", ")}.</p>}
      </div>
    </Card>
  );
}
