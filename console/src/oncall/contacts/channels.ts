// A contact's channels (docs/channels.md), as one list that a form can edit.
import type { Contact, Json, JsonObject } from "../api";
import { isObject, listOf, patched } from "../forms/edit";

export interface Setting {
  key: string;
  label: string;
  /** The server never gives a secret back; it gives a placeholder, which stands for it. */
  type?: "secret" | "long" | "long secret" | "on" | "off";
  hint?: string;
  placeholder?: string;
}

export interface ChannelKind {
  key: string;
  label: string;
  /** What a plain text stands for. */
  main: Setting;
  /** The lowest level that it tells unless `min_level` is given. */
  from: string;
  more: Setting[];
}

const url = (placeholder: string, label = "Webhook address"): Setting => ({
  key: "url",
  label,
  type: "secret",
  placeholder,
});
const SIGNING: Setting = { key: "secret", label: "Signing secret", type: "secret" };
const TEXT: Setting = {
  key: "text",
  label: "Text",
  type: "long",
  hint: "A template in place of the built-in wording.",
};
const ACTIONS: Setting = {
  key: "allow_actions",
  label: "Let its readers acknowledge and silence",
  type: "on",
};

export const CHANNEL_KINDS: readonly ChannelKind[] = [
  {
    key: "email",
    label: "Email",
    main: { key: "to", label: "Email address", placeholder: "on-call@example.org" },
    from: "info",
    more: [
      { key: "subject", label: "Subject", hint: "A template in place of the built-in one." },
      TEXT,
      ACTIONS,
    ],
  },
  {
    key: "phone",
    label: "Phone",
    main: { key: "number", label: "Phone number", placeholder: "+1 555 555 0123" },
    from: "warning",
    more: [
      { key: "sms", label: "Send texts", type: "on" },
      { key: "voice", label: "Call about critical alerts", type: "on" },
      ACTIONS,
    ],
  },
  {
    key: "webhook",
    label: "Webhook",
    main: url("https://example.org/hook", "Address"),
    from: "info",
    more: [
      { ...SIGNING, key: "hmac_secret" },
      { key: "method", label: "Method", placeholder: "POST" },
      {
        key: "body",
        label: "Body",
        type: "long secret",
        hint: "A template in place of Alertmanager's JSON.",
      },
      { key: "content_type", label: "Content type", placeholder: "application/json" },
    ],
  },
  {
    key: "slack",
    label: "Slack",
    main: url("https://hooks.slack.com/services/…"),
    from: "info",
    more: [
      { key: "channel", label: "Channel", placeholder: "the webhook's own" },
      {
        key: "app_token",
        label: "Bot token",
        type: "secret",
        hint: "In place of the webhook, and with a channel. An incident then has one message.",
      },
      { ...SIGNING, key: "signing_secret", hint: "The app's, for buttons in that message." },
      TEXT,
      ACTIONS,
    ],
  },
  {
    key: "teams",
    label: "Teams",
    main: url("https://…", "Workflow address"),
    from: "info",
    more: [TEXT, ACTIONS],
  },
  {
    key: "dingtalk",
    label: "DingTalk",
    main: url("https://oapi.dingtalk.com/robot/send?access_token=…"),
    from: "info",
    more: [
      SIGNING,
      { key: "keyword", label: "Keyword" },
      { key: "at_all", label: "Mention everyone", type: "off" },
      TEXT,
      ACTIONS,
    ],
  },
  {
    key: "feishu",
    label: "Feishu",
    main: url("https://open.feishu.cn/open-apis/bot/v2/hook/…"),
    from: "info",
    more: [SIGNING, TEXT, ACTIONS],
  },
  {
    key: "pagerduty",
    label: "PagerDuty",
    main: { key: "routing_key", label: "Routing key", type: "secret" },
    from: "warning",
    more: [url("https://events.pagerduty.com/v2/enqueue", "Events address")],
  },
];

export interface Channel {
  kind: ChannelKind;
  settings: JsonObject;
}

export const isStoredSecret = (value: unknown): boolean =>
  typeof value === "string" && /^<secret(:[\w.]+)?>$/.test(value);

export function channelsOf(contact: Contact): Channel[] {
  return CHANNEL_KINDS.flatMap((kind) =>
    listOf<Json>(contact[kind.key]).map((written) => ({
      kind,
      settings: isObject(written) ? written : { [kind.main.key]: written },
    })),
  );
}

/** Writes each channel in its shortest form. */
export function withChannels(contact: Contact, channels: readonly Channel[]): Contact {
  const entries = CHANNEL_KINDS.map(({ key, main }) => {
    const written = channels
      .filter(({ kind }) => kind.key === key)
      .map(({ settings }) => {
        const plain = settings[main.key];
        return Object.keys(settings).length === 1 && typeof plain === "string" ? plain : settings;
      });
    return [key, written.length > 1 ? written : written[0]] as const;
  });
  return patched(contact, Object.fromEntries(entries));
}
