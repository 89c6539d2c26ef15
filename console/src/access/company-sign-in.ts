// Signing in through OpenID Connect. The provider sends the browser back to the console's own page.
import { fetchText } from "../api/client";
import { currentToken, signOut } from "../api/session";
import { DEFAULT_WORKSPACE } from "../router";

export interface Provider {
  provider: string;
  console_url: string;
}

/** Kept in this tab while the person is at the provider. */
interface Attempt {
  state: string;
  verifier: string;
  hash: string;
}

const ATTEMPT_KEY = "tocsin.sign-in";
const SESSION_PREFIX = "tocsin_session_";

/** The URL's workspace may be mistyped, and has no bearing on these calls. */
const call = (path: string, method: string, form?: Record<string, string>) =>
  fetchText(`api/v1/${path}`, {
    method,
    headers: { "X-Scope-OrgID": DEFAULT_WORKSPACE },
    body: form && new URLSearchParams(form),
  });

export async function findProvider(): Promise<Provider | undefined> {
  const answer = JSON.parse(await call("sign-in", "GET")) as Partial<Provider>;
  return answer.provider === undefined ? undefined : (answer as Provider);
}

export async function goToProvider({ console_url }: Provider): Promise<void> {
  // Only a page of the origin that the provider returns to can read the attempt.
  if (new URL(console_url).origin !== location.origin) {
    location.assign(console_url + location.hash);
    return;
  }
  const { url, state, verifier } = JSON.parse(await call("sign-in/start", "POST")) as Attempt & {
    url: string;
  };
  const attempt: Attempt = { state, verifier, hash: location.hash };
  sessionStorage.setItem(ATTEMPT_KEY, JSON.stringify(attempt));
  location.assign(url);
}

export const cameFromProvider = (): boolean => new URLSearchParams(location.search).has("state");

/** Returns the session's secret, and leaves the URL as it was before the sign-in. */
export async function finishSignIn(): Promise<string> {
  const answer = new URLSearchParams(location.search);
  const attempt = JSON.parse(sessionStorage.getItem(ATTEMPT_KEY) ?? "null") as Attempt | null;
  sessionStorage.removeItem(ATTEMPT_KEY);
  history.replaceState(null, "", location.pathname);
  if (attempt?.state !== answer.get("state"))
    throw new Error("That sign-in did not begin in this tab, or is over. Sign in again.");
  location.replace(attempt.hash || "#/");
  const error = answer.get("error");
  if (error) throw new Error(`The provider says: ${answer.get("error_description") ?? error}`);
  const form = {
    code: answer.get("code") ?? "",
    iss: answer.get("iss") ?? "",
    verifier: attempt.verifier,
  };
  return (JSON.parse(await call("sign-in/finish", "POST", form)) as { secret: string }).secret;
}

/** Signs out here at once, and ends a person's session on the server too. */
export async function leave(): Promise<void> {
  const secret = currentToken();
  signOut();
  if (!secret.startsWith(SESSION_PREFIX)) return;
  await call("sign-out", "POST", { secret }).catch(() => {
    if (!currentToken())
      signOut("This browser is signed out. The server was not reached, so the session ends later.");
  });
}
