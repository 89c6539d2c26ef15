// Calls to the server. URLs are relative to the page, so they work under any path prefix.
import { setClock } from "../clock";
import { currentWorkspace } from "../router";
import { currentToken, session, signOut } from "./session";
import { Slots } from "./slots";
import { Timeout, withTimeout } from "./timeout";

export type Labels = Record<string, string>;
/** How JSON carries a 64-bit integer. */
export type Int64 = string;
export type Double = number | "NaN" | "Infinity" | "-Infinity";

export class ApiError extends Error {
  constructor(
    message: string,
    /** HTTP's; 0 if there was no answer. */
    readonly status: number,
    /** Such as NOT_FOUND, or Prometheus's bad_data. */
    readonly code = "",
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

async function refusal(response: Response): Promise<ApiError> {
  const { status, statusText, headers } = response;
  const type = headers.get("Content-Type") ?? "";
  if (type.includes("json")) {
    const body = (await response.json()) as Partial<Record<string, string>>;
    return new ApiError(
      body.message ?? body.error ?? statusText,
      status,
      body.code ?? body.errorType,
    );
  }
  // A proxy's error page is of no use as a message.
  const text = type.startsWith("text/plain") ? (await response.text()).trim() : "";
  return new ApiError(text || `The server answered ${status} ${statusText}`, status);
}

function withWorkspace(given?: HeadersInit): Headers {
  const headers = new Headers(given);
  // A valid name is not changed by the encoding, and the server says what is wrong with any other.
  if (!headers.has("X-Scope-OrgID"))
    headers.set("X-Scope-OrgID", encodeURIComponent(currentWorkspace()));
  return headers;
}

/** Like `fetch`, but with the viewer's token and workspace, unless `init` has others. */
export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = withWorkspace(init.headers);
  if (headers.has("Authorization")) return fetch(path, { ...init, headers });

  const token = currentToken();
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(path, { ...init, headers });
  // A late refusal of an earlier token must not end the session that followed it.
  if (response.status === 401 && token === currentToken() && session.value.state !== "signed-out")
    signOut(token ? "Your session or token has expired or was revoked." : undefined);
  return response;
}

/** How much of an answer to read, and what to tell the user of a longer one. */
export interface SizeLimit {
  bytes: number;
  message: string;
}

async function textWithin(body: ReadableStream<Uint8Array>, limit: SizeLimit): Promise<string> {
  const [reader, decoder] = [body.getReader(), new TextDecoder()];
  let [text, bytes] = ["", 0];
  for (let piece; (piece = (await reader.read()).value);) {
    if ((bytes += piece.length) > limit.bytes) {
      await reader.cancel();
      throw new ApiError(limit.message, 413);
    }
    text += decoder.decode(piece, { stream: true });
  }
  return text;
}

/** A browser opens six connections to a host. One stays free for the check that it is alive. */
const connections = new Slots(5);
/** Slow charts must not hold back an acknowledgement, or the list of alerts. */
const queryConnections = new Slots(4);

/** The body of a successful answer; anything else, a timeout too, is thrown as an ApiError. */
export async function fetchText(
  path: string,
  init: RequestInit = {},
  limit?: SizeLimit,
): Promise<string> {
  // The viewer may turn to another workspace while this waits for a connection.
  const headers = withWorkspace(init.headers);
  const read = async (signal: AbortSignal) => {
    const sentMs = Date.now();
    const response = await send(path, { ...init, headers, signal });
    setClock(response.headers.get("Date"), sentMs, Date.now());
    if (!response.ok) throw await refusal(response);
    return limit && response.body ? textWithin(response.body, limit) : response.text();
  };
  try {
    return await withTimeout((signal) => {
      const call = () => connections.run(() => read(signal));
      return path.startsWith("api/v1/query") ? queryConnections.run(call) : call();
    }, init.signal);
  } catch (error) {
    if (error instanceof ApiError) throw error;
    throw new ApiError(
      error instanceof Timeout ? error.message : "The server cannot be reached.",
      0,
    );
  }
}

function post(method: string, request: object, signal?: AbortSignal): Promise<string> {
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify(request);
  return fetchText(`tocsin.v1.${method}`, { method: "POST", headers, body, signal });
}

/** Calls a method such as "AlertService/ListAlerts". */
export async function rpc<Answer>(
  method: string,
  request: object = {},
  signal?: AbortSignal,
): Promise<Answer> {
  return JSON.parse(await post(method, request, signal)) as Answer;
}

/** All the messages of a stream that ends. */
export async function rpcStream<Part>(
  method: string,
  request: object = {},
  signal?: AbortSignal,
): Promise<Part[]> {
  const lines = (await post(method, request, signal)).split("\n").filter(Boolean);
  return lines.map((line) => {
    const part = JSON.parse(line) as Part & { error?: { code: string; message: string } };
    if (part.error) throw new ApiError(part.error.message, 200, part.error.code);
    return part;
  });
}

/** The pages of a list. If there are more than `maxPages`, the last has a `next_page_token`. */
export async function rpcPages<Page extends { next_page_token: string }>(
  method: string,
  request: object = {},
  signal?: AbortSignal,
  maxPages = 20,
): Promise<Page[]> {
  const pages: Page[] = [];
  let page_token = "";
  do {
    const page = await rpc<Page>(method, { ...request, page_token }, signal);
    pages.push(page);
    page_token = page.next_page_token;
  } while (page_token && pages.length < maxPages);
  return pages;
}
