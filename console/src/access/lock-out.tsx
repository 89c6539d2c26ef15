// Warns before the server is left without an admin of all workspaces.
import { rpc } from "../api/client";
import { ALL_WORKSPACES, identity, may } from "../api/session";
import { serverNow } from "../clock";
import { formatTime } from "../format/time";
import { useLoadOnce } from "../load";
import { Note } from "../ui";
import type { Token } from "./api";

const WAY_BACK =
  "Unless the server has an admin's token in a file, or admins who sign in another way, " +
  "a new one can then be made only on its own machine, with a restart.";

export const LOCK_OUT = `That locks everyone out of managing the whole server. ${WAY_BACK}`;

const fullAdmins = (tokens: readonly Token[]): Token[] =>
  tokens.filter(
    ({ state, grants }) =>
      state === "active" &&
      grants.some(({ role, workspace }) => role === "admin" && workspace === ALL_WORKSPACES),
  );

/** When the last of them expires; Infinity if one never does, and 0 if there is none. */
const lastExpiry = (admins: readonly Token[]) =>
  Math.max(0, ...admins.map((token) => Number(token.expires_at_ms) || Infinity));

/** What revoking `token` would lead to, if that is a lock-out. */
export function lockOutBy(token: Token, tokens: readonly Token[]): string | undefined {
  const admins = fullAdmins(tokens);
  const left = lastExpiry(admins.filter((other) => other !== token));
  if (!admins.includes(token) || left >= lastExpiry(admins)) return undefined;
  return left === 0
    ? `It is the only admin of all workspaces. ${LOCK_OUT} Make another first.`
    : `The other admins of all workspaces expire by ${formatTime(left)}. ${LOCK_OUT}`;
}

export function ExpiryWarning({ tokens }: { tokens: readonly Token[] }) {
  const ms = lastExpiry(fullAdmins(tokens));
  if (ms === 0 || ms === Infinity) return null;
  return (
    <Note tone="warning">
      The last admin of all workspaces expires at {formatTime(ms)}. {LOCK_OUT} Make another before
      then.
    </Note>
  );
}

const SOON_MS = 14 * 86_400_000;

/** For any page: an admin who never opens Tokens must hear of it too. */
export function ExpirySoonWarning() {
  const isAdmin = identity()?.sign_in_required && may("admin", ALL_WORKSPACES);
  const { data: tokens = [] } = useLoadOnce(
    async (signal) =>
      isAdmin
        ? (await rpc<{ tokens: Token[] }>("AccessService/ListTokens", {}, signal)).tokens
        : [],
    [isAdmin],
  );
  if (lastExpiry(fullAdmins(tokens)) > serverNow() + SOON_MS) return null;
  return <ExpiryWarning tokens={tokens} />;
}
