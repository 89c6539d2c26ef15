// Shows the console to those who are admitted, and the sign-in to others. The URL stays as it is.
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { may, session, signOut, workspacesFor } from "../api/session";
import { useAction, useLoad } from "../load";
import { useMetronome } from "../refresh";
import { setParams, useLocation } from "../router";
import { useStore } from "../store";
import { Button, Card, Checkbox, ErrorNote, Field, Loading, Note, TextInput } from "../ui";
import "./access.css";
import { ONLY_WRITES, signIn, whoAmI } from "./api";
import {
  cameFromProvider,
  findProvider,
  finishSignIn,
  goToProvider,
  type Provider,
} from "./company-sign-in";

const RETRY_MS = 3000;

function CompanyButton({ provider }: { provider: Provider }) {
  const { run, busy, error } = useAction(() => goToProvider(provider));
  return (
    <Card>
      <div class="stack">
        <Button kind="primary" busy={busy} onClick={() => run()}>
          Sign in with {provider.provider}
        </Button>
        <ErrorNote error={error} />
      </div>
    </Card>
  );
}

function SignIn({ reason }: { reason?: string }) {
  const [secret, setSecret] = useState("");
  const [remember, setRemember] = useState(false);
  const { run, busy, error } = useAction(() => signIn(secret.trim(), remember));
  const { data: provider } = useLoad(findProvider, []);
  useEffect(() => {
    document.title = "Sign in · Tocsin";
  }, []);
  return (
    <main class="sign-in stack">
      <h1 class="brand">
        <img src="assets/icon.svg" alt="" width="32" height="32" />
        Sign in to Tocsin
      </h1>
      {reason && !error && <Note tone="warning">{reason}</Note>}
      {provider && <CompanyButton provider={provider} />}
      <Card>
        <form
          class="stack"
          onSubmit={(event) => {
            event.preventDefault();
            run();
          }}
        >
          <Field label="Token">
            <TextInput
              type="password"
              autocomplete="current-password"
              autofocus
              required
              value={secret}
              onValue={setSecret}
            />
          </Field>
          <Checkbox
            label="Stay signed in on this device"
            checked={remember}
            onValue={setRemember}
          />
          <ErrorNote error={error} />
          <Button kind={provider ? undefined : "primary"} type="submit" busy={busy}>
            Sign in
          </Button>
        </form>
      </Card>
      <p class="muted small">
        An admin makes tokens on the Tokens page, or with <code>tocsin token create</code>.
      </p>
    </main>
  );
}

/** A session outlives the tab, so that the link in a notice opens without another sign-in. */
function BackFromProvider() {
  useEffect(() => {
    finishSignIn()
      .then((secret) => signIn(secret, true))
      // Not signOut: a stray link must not end the session that the other tabs have.
      .catch((error: unknown) => session.set({ state: "signed-out", reason: messageOf(error) }));
  }, []);
  return (
    <main class="sign-in">
      <Loading />
    </main>
  );
}

/** Keeps asking while the server is starting or away. A 401 ends it, as any call's does. */
function Admission() {
  const { data, error, reload } = useLoad(() => whoAmI(), []);
  useMetronome(RETRY_MS);
  useLayoutEffect(() => {
    if (!data) return;
    if (workspacesFor("read", data).length === 0) signOut(ONLY_WRITES);
    else session.set({ state: "admitted", identity: data });
  }, [data]);
  return (
    <main class="sign-in">{error ? <ErrorNote error={error} retry={reload} /> : <Loading />}</main>
  );
}

/** A URL that names no workspace leads to one that the token may read. */
function InReadableWorkspace({ children }: { children: ComponentChildren }) {
  const named = useLocation().params.get("workspace");
  const instead = named || may("read") ? undefined : workspacesFor("read")[0];
  useLayoutEffect(() => {
    if (instead) setParams({ workspace: instead });
  }, [instead]);
  return instead ? null : <>{children}</>;
}

export function Gate({ children }: { children: ComponentChildren }) {
  const now = useStore(session);
  if (now.state === "unknown") return cameFromProvider() ? <BackFromProvider /> : <Admission />;
  if (now.state === "signed-out") return <SignIn reason={now.reason} />;
  return <InReadableWorkspace key={now.identity.name}>{children}</InReadableWorkspace>;
}
