import { useState } from "preact/hooks";
import { rpc } from "../api/client";
import type { Save } from "../api/saving";
import { ALL_WORKSPACES, identity, may } from "../api/session";
import { useLoad } from "../load";
import { ConfirmButton } from "../oncall/forms/actions";
import { useParam } from "../router";
import { Store, useStore } from "../store";
import {
  Badge,
  Button,
  Card,
  Checkbox,
  CodeBlock,
  Dialog,
  Empty,
  Loaded,
  Page,
  Table,
  Time,
  toast,
  type Column,
} from "../ui";
import { signIn, type Token } from "./api";
import { ExpiryWarning, lockOutBy } from "./lock-out";
import { People } from "./people";
import { TokenForm, type NewToken } from "./token-form";

// Outside the page, because the first token signs the viewer in, which makes every page anew.
const justMade = new Store<(NewToken & { viewer?: string }) | undefined>(undefined);

function SecretDialog({ token, secret }: NewToken) {
  const close = () => justMade.set(undefined);
  return (
    <Dialog
      title={`The secret of ${token.name}`}
      onClose={close}
      footer={
        <Button kind="primary" onClick={close}>
          I have saved it
        </Button>
      }
    >
      <div class="stack secret">
        <p>Copy it now. The server keeps only its hash, so it cannot be shown again.</p>
        <CodeBlock text={secret} />
        <p class="muted small">
          Programs send it as a Bearer token, or as the password of Basic authentication.
        </p>
      </div>
    </Dialog>
  );
}

function RevokeButton(props: { name: string; lockOut?: string; onRevoked: () => void }) {
  const { name, lockOut, onRevoked } = props;
  const revoke: Save = async (saving) => {
    await saving.write("AccessService/RevokeToken", { name }).finally(onRevoked);
    toast(`Revoked ${name}`);
  };
  return (
    <ConfirmButton small label="Revoke" question={`Revoke ${name}?`} action={revoke}>
      {name === identity()?.name
        ? "You are signed in with this token, and will be signed out."
        : "Whatever uses it is refused from now on."}{" "}
      This cannot be undone.
      {lockOut && <strong class="problem"> {lockOut}</strong>}
    </ConfirmButton>
  );
}

const columns = (tokens: Token[], onRevoked: () => void): Column<Token>[] => [
  {
    title: "Name",
    sort: (token) => token.name,
    cell: ({ name, state }) => (
      <span class="row">
        <strong>{name}</strong>
        {name === identity()?.name && <Badge tone="info">you</Badge>}
        {state !== "active" && <Badge tone="warning">{state}</Badge>}
      </span>
    ),
  },
  {
    title: "Roles",
    cell: ({ grants }) => (
      <span class="labels">
        {grants.map(({ role, workspace }) => (
          <span class="label">
            {role} <span class="muted">in</span> {workspace}
          </span>
        ))}
      </span>
    ),
  },
  {
    title: "Made",
    wide: true,
    sort: (token) => Number(token.created_at_ms),
    cell: ({ created_at_ms, created_by }) => (
      <>
        <Time ms={created_at_ms} /> {created_by && `by ${created_by}`}
      </>
    ),
  },
  {
    title: "Expires",
    wide: true,
    sort: (token) => Number(token.expires_at_ms) || undefined,
    cell: (token) => (Number(token.expires_at_ms) ? <Time ms={token.expires_at_ms} /> : "never"),
  },
  {
    title: "",
    numeric: true,
    cell: (token) =>
      token.state !== "revoked" && (
        <RevokeButton name={token.name} lockOut={lockOutBy(token, tokens)} onRevoked={onRevoked} />
      ),
  },
];

function Tokens() {
  const [revoked, setRevoked] = useParam("revoked");
  const [making, setMaking] = useState(false);
  const made = useStore(justMade);
  const first = !identity()?.sign_in_required;
  const load = useLoad(
    (signal) =>
      rpc<{ tokens: Token[] }>("AccessService/ListTokens", { with_revoked: !!revoked }, signal),
    [revoked],
  );
  const onMade = async ({ token, secret }: NewToken) => {
    justMade.set({ token, secret, viewer: first ? token.name : identity()?.name });
    if (first) await signIn(secret, false);
    else load.reload();
  };
  const actions = (
    <>
      {!first && (
        <Checkbox
          label="Show revoked"
          checked={!!revoked}
          onValue={(on) => setRevoked(on ? "1" : "")}
        />
      )}
      <Button kind="primary" icon="plus" onClick={() => setMaking(true)}>
        New token
      </Button>
    </>
  );
  return (
    <Page title="Tokens" actions={actions}>
      <ExpiryWarning tokens={load.data?.tokens ?? []} />
      <Loaded from={load}>
        {({ tokens }) => (
          <Card flush>
            {first ? (
              <Empty icon="key" title="Sign-in is off">
                Whoever reaches this server may do everything, until the first token is made.
              </Empty>
            ) : tokens.length === 0 ? (
              <Empty icon="key" title="No tokens yet">
                People sign in with their accounts. Programs, such as senders of samples and
                Grafana, each need a token.
              </Empty>
            ) : (
              <Table
                stacked
                label="Tokens"
                rows={tokens}
                rowKey={(token) => token.name}
                columns={columns(tokens, load.reload)}
              />
            )}
          </Card>
        )}
      </Loaded>
      {may("admin", ALL_WORKSPACES) && <People />}
      {making && <TokenForm first={first} onMade={onMade} onClose={() => setMaking(false)} />}
      {made && (first || made.viewer === identity()?.name) && <SecretDialog {...made} />}
    </Page>
  );
}

export function TokensPage() {
  if (may("admin")) return <Tokens />;
  return <Empty icon="key" title="Only an admin of this workspace manages tokens" />;
}
