// What the server's configuration needs before a test notice can arrive.
import { useLoadOnce } from "../../load";
import { CodeBlock, Note } from "../../ui";
import { listDefinitions } from "../api";

const PROVIDERS = [
  {
    key: "email",
    channels: ["email"],
    lack: "No mail can be sent: the server has no mail provider.",
    yaml: 'email: {smarthost: "mail.example.org:587", from: tocsin@example.org}',
  },
  {
    key: "phone",
    channels: ["sms", "voice"],
    lack: "No text message can be sent: the server has no SMS provider.",
    yaml: 'sms: {provider: twilio, account_sid: AC1, auth_token_file: twilio.txt, from: "+15555550100"}',
  },
];

const NETWORKS = {
  lack: "The server does not let contacts that are made here reach that address.",
  yaml: "api_receivers: {allow_networks: [127.0.0.1]}  # the address, or its network",
};

interface Props {
  contacts: readonly string[];
  results: readonly { contact: string; channel: string; answer: string }[];
}

export function SetupHelp({ contacts, results }: Props) {
  const { data = [] } = useLoadOnce((signal) => listDefinitions("contact", signal), []);
  const tested = data.filter(({ name, contact }) => contacts.includes(name) && !contact.disabled);
  const needed = [
    ...PROVIDERS.filter(({ key, channels }) =>
      tested.some(
        ({ name, contact }) =>
          contact[key] &&
          !results.some((each) => each.contact === name && channels.includes(each.channel)),
      ),
    ),
    ...(results.some(({ answer }) => answer.includes("allow_networks")) ? [NETWORKS] : []),
  ];
  if (needed.length === 0) return null;
  return (
    <>
      <Note tone="warning">
        {needed.map(({ lack }) => lack).join(" ")} Add this to the file that --config.file names,
        with your own values, and restart or reload the server.
      </Note>
      <div class="wrapped-code">
        <CodeBlock text={["notifiers:", ...needed.map(({ yaml }) => yaml)].join("\n  ")} />
      </div>
    </>
  );
}
