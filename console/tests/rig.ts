// The real binary and a real browser. Whatever a test file starts here ends with the file.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium, type Browser, type Page } from "playwright-core";

const PATIENCE_MS = 60_000;

const cleanups: (() => Promise<unknown>)[] = [];
after(() => Promise.all(cleanups.map((cleanup) => cleanup())));

/** Repeats `check` until it no longer throws. */
export async function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

export interface Server {
  url: string;
  rpc: <Answer = unknown>(method: string, body?: object, workspace?: string) => Promise<Answer>;
  /** Writes samples in the exposition format. */
  importText: (text: string, workspace?: string) => Promise<void>;
  /** Returns its secret. The first must be "admin:*", and the calls above then send that one. */
  makeToken: (name: string, ...grants: `${string}:${string}`[]) => Promise<string>;
  /** Makes the process hang, or go on. */
  signal: (name: "SIGSTOP" | "SIGCONT") => void;
  stop: () => Promise<void>;
}

export async function startServer(
  options: { config?: string; args?: string[]; address?: string } = {},
): Promise<Server> {
  const folder = mkdtempSync(join(tmpdir(), "tocsin-console-"));
  if (options.config) writeFileSync(join(folder, "tocsin.yml"), options.config);
  const addresses = [
    `--web.listen-address=${options.address ?? "127.0.0.1:0"}`,
    "--grpc.listen-address=127.0.0.1:0",
  ];
  const binary = resolve(process.env.TOCSIN_BINARY ?? "build/tocsin");
  const child = spawn(binary, ["serve", ...addresses, ...(options.args ?? [])], { cwd: folder });
  const ended = once(child, "close");
  const stop = async () => {
    child.kill();
    child.kill("SIGCONT");
    await ended;
    rmSync(folder, { recursive: true, force: true });
  };
  cleanups.push(stop);

  let log = "";
  const url = await new Promise<string>((ready, fail) => {
    child.stderr.on("data", (piece) => {
      const [, address] = /ready: HTTP on (\S+),/.exec((log += String(piece))) ?? [];
      if (address) ready(address);
    });
    ended.then(() => fail(new Error(`the server did not start:\n${log}`)), fail);
  });

  let signedIn: { Authorization: string } | undefined;
  const post = async (path: string, body: string, workspace = "default") => {
    const answer = await fetch(url + path, {
      method: "POST",
      body,
      headers: { "X-Scope-OrgID": workspace, ...signedIn },
    });
    const text = await answer.text();
    assert.ok(answer.ok, `${path}: ${answer.status} ${text}`);
    return text;
  };
  return {
    url,
    stop,
    signal: (name) => void child.kill(name),
    rpc: async <Answer>(method: string, body = {}, workspace?: string) =>
      JSON.parse(await post(`/tocsin.v1.${method}`, JSON.stringify(body), workspace)) as Answer,
    importText: async (text, workspace) =>
      void (await post("/api/v1/import/prometheus", text, workspace)),
    makeToken: async (name, ...pairs) => {
      const grants = pairs
        .map((pair) => pair.split(":"))
        .map(([role, workspace]) => ({ role, workspace }));
      const answer = await post(
        "/tocsin.v1.AccessService/CreateToken",
        JSON.stringify({ name, grants }),
      );
      const { secret } = JSON.parse(answer) as { secret: string };
      signedIn ??= { Authorization: `Bearer ${secret}` };
      return secret;
    },
  };
}

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = names
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  const path = process.env.CHROMIUM ?? found;
  assert.ok(path, "there is no chromium on the PATH; install it, or name one in CHROMIUM");
  return path;
}

let browser: Promise<Browser> | undefined;
cleanups.push(async () => (await browser)?.close());

export interface PageOptions {
  phone?: boolean;
  dark?: boolean;
  /** Default: UTC. */
  zone?: string;
  /** One more origin that the browser may ask. */
  alsoAsks?: string;
}

/**
 * Opens `url` in a fresh profile. It fails on an exception in the page, on an error in its console,
 * which is where a breach of its policy goes, and on a request to another host. An answer in the
 * 400s is no failure, as that is how the server refuses what a user typed.
 */
export async function withPage(
  url: string,
  visit: (page: Page) => Promise<void>,
  { phone = false, dark = false, zone = "UTC", alsoAsks }: PageOptions = {},
): Promise<void> {
  browser ??= chromium.launch({
    executablePath: findChromium(),
    args: ["--disable-gpu", "--disable-quic"],
  });
  const context = await (
    await browser
  ).newContext({
    viewport: phone ? { width: 390, height: 844 } : { width: 1440, height: 900 },
    isMobile: phone,
    hasTouch: phone,
    colorScheme: dark ? "dark" : "light",
    locale: "en-US",
    timezoneId: zone,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
  page.on("console", (message) => {
    const isRefusal =
      /status of 4\d\d/.test(message.text()) && /\/(api\/|tocsin\.v1)/.test(message.location().url);
    if (message.type() === "error" && !isRefusal) problems.push(message.text());
  });
  page.on("request", (request) => {
    if (![new URL(url).origin, alsoAsks].includes(new URL(request.url()).origin))
      problems.push(`it asked for ${request.url()}`);
  });
  try {
    await page.goto(url);
    await visit(page);
  } catch (error) {
    const shown = await page.locator("body").innerText();
    console.error(`${page.url()} shows:\n${shown.slice(0, 3000)}\n${problems.join("\n")}`);
    throw error;
  } finally {
    await context.close();
  }
  assert.deepEqual(problems, []);
}
