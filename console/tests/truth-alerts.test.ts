// The console says who was told and why not, and when it no longer knows. All data is made up.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSocketServer, type AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { test } from "node:test";
import type { Locator, Page } from "playwright-core";
import type { AlertList } from "../src/oncall/api";
import { eventually, startServer, withPage } from "./rig";

const asked: string[] = [];
const receiver = createServer(({ url = "" }, answer) => {
  asked.push(url);
  answer.writeHead(url === "/down" ? 503 : 200).end();
}).unref();
await once(receiver.listen(0, "127.0.0.1"), "listening");
const hook = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;

const mailServer = createSocketServer((socket) => {
  socket
    .unref()
    .on("error", () => undefined)
    .write("220 ready\r\n");
  createInterface({ input: socket })
    .on("error", () => undefined)
    .on("line", (line) => {
      if (line.startsWith("QUIT")) socket.end("221 bye\r\n");
      else socket.write(line.startsWith("RCPT") ? "550 no such mailbox\r\n" : "250 ok\r\n");
    });
}).unref();
await once(mailServer.listen(0, "127.0.0.1"), "listening");

const server = await startServer({
  args: ["--rules.grace=0s"],
  config: `
global: {rule_query_offset: 0s}
route: {group_wait: 0s, group_interval: 1m}
notifiers:
  email: {smarthost: "127.0.0.1:${(mailServer.address() as AddressInfo).port}", from: tocsin@example.org, require_tls: false}
contacts:
  - {name: primary, webhook: "${hook}/down", email: primary@example.org}
  - {name: backup, webhook: "${hook}/backup"}
  - {name: away, webhook: "${hook}/away", disabled: true}
  - {name: outsider, webhook: "${hook}/outsider"}
contact_groups:
  - {name: first, contacts: [primary], fallback: {to: second, after: 1s}}
  - {name: second, contacts: [backup]}
  - {name: on-leave, contacts: [away]}
`,
});

const open = (path: string) => `${server.url}/#${path}`;
const sees = (within: Page | Locator, words: string | RegExp) =>
  within.getByText(words).locator("visible=true").first().waitFor();
const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

/** A group of one rule, which has its name. */
function addRule(name: string, rule: object, workspace = "default") {
  const rule_group = { name, interval: "1s", rules: [{ alert: name, ...rule }] };
  return server.rpc("DefinitionService/Create", { rule_group }, workspace);
}

const firingAlert = (rule: string, workspace = "default") =>
  eventually(async () => {
    const { alerts } = await server.rpc<AlertList>(
      "AlertService/ListAlerts",
      { rule, states: ["firing"] },
      workspace,
    );
    assert.ok(alerts[0]);
    return alerts[0];
  });

async function openRule(page: Page, name: string, workspace = "default") {
  await page.goto(open(`/rules?workspace=${workspace}&refresh=1s`));
  await page.getByRole("link", { name, exact: true }).first().click();
  return region(page, "Why was I not told?");
}

test("who was told, and why not", async (t) => {
  await addRule("Unreached", { expr: "vector(1)", notify: ["first"] });
  await addRule("Unheard", { expr: "vector(1)", notify: ["on-leave"] });
  await addRule("Later", { expr: "heat > 90", notify: ["second"] });
  const routed = (method: string, body: object) =>
    server.rpc(`DefinitionService/${method}`, body, "routed");
  await routed("Create", { contact_group: { name: "team" } });
  await routed("Create", { routing: { route: { receiver: "team" }, disabled: true } });
  await addRule("Routed", { expr: "vector(1)" }, "routed");

  const { id } = await firingAlert("Unreached");
  await withPage(open(`/alerts/${id}?refresh=1s`), async (page) => {
    await t.test("a notice that fails has not reached its contact", async () => {
      const line = (whom: string) =>
        region(page, "Who is told").getByRole("listitem").filter({ hasText: whom });
      await sees(line("primary by webhook"), /^Not reached: .*503/);
      await sees(line("primary by email"), /^Not reached: .*550/);
      await sees(line("backup by webhook"), "Told as a fallback");
    });

    await t.test("Why follows a rule that starts to fire, and is disabled", async () => {
      await server.importText("heat 10");
      const why = await openRule(page, "Later");
      await sees(why, /\b10\b.*\b90\b/);
      await server.importText("heat 95");
      await sees(why, "A notice was delivered to backup");
      await server.rpc("DefinitionService/SetDisabled", {
        kind: "rule_group",
        name: "Later",
        rule: "Later",
        disabled: true,
      });
      await sees(why, /rule is disabled/);
    });

    await t.test("Why names a contact outside the rule's groups", async () => {
      const why = await openRule(page, "Unreached");
      await why.getByLabel("Who").selectOption("outsider");
      await sees(why, `they are in none of its rule's contact groups ("first")`);
      await why.getByLabel("Who").selectOption("backup");
      await sees(why, /delivered to backup by webhook .*as a fallback/);
    });

    await t.test("Why names a disabled contact", async () => {
      const why = await openRule(page, "Unheard");
      await sees(why, /reaches no one: .*"away".* is disabled/);
      await why.getByLabel("Who").selectOption("away");
      await sees(why, 'The contact "away" is disabled');
    });

    await t.test("Why names disabled routes", async () => {
      await sees(await openRule(page, "Routed", "routed"), /reaches no one: .*routes are disabled/);
    });

    await t.test("a group's test leaves out a disabled contact", async () => {
      await page.goto(open("/contacts/groups"));
      await page
        .getByRole("listitem", { name: "on-leave" })
        .getByRole("button", { name: "Send a test" })
        .click();
      await sees(page.getByRole("dialog"), "away is disabled");
      assert.ok(!asked.includes("/away"));
    });

    await t.test("a backtest says that the data lies outside the rule's hours", async () => {
      const hour = (ahead: number) =>
        `${String((new Date().getUTCHours() + ahead) % 24).padStart(2, "0")}:00`;
      await server.importText(`night_heat 95 ${Date.now() - 600_000}`);
      const rules = [
        {
          alert: "Nightly",
          expr: "night_heat > 90",
          effective: [{ hours: `${hour(6)}-${hour(8)}` }],
        },
      ];
      await server.rpc("DefinitionService/Create", { rule_group: { name: "nightly", rules } });
      await openRule(page, "Nightly");
      await page.goto(`${page.url()}&backtest=1d`);
      await region(page, "Backtest")
        .getByRole("button", { name: /Run|Test/ })
        .click();
      await sees(page, "All its data lies outside its effective hours");
    });
  });
});

test("a server that hangs", async (t) => {
  const own = await startServer({ args: ["--rules.grace=0s"] });
  await own.importText('job:gpus_allocated{training_job="bert"} 8');
  await withPage(own.url, async (page) => {
    await page.clock.install();
    await page.reload();
    const note = page.getByRole("alert").filter({ hasText: "Not up to date" });
    /** `look` runs one refresh, and the three seconds that it may take, after the server stops. */
    const hang = async (look: () => Promise<void>) => {
      own.signal("SIGSTOP");
      try {
        await page.clock.runFor(13_500);
        await note.waitFor({ timeout: 10_000 });
        await look();
      } finally {
        own.signal("SIGCONT");
      }
      await eventually(async () => {
        if (await note.isVisible())
          await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
        assert.ok(await note.isHidden());
      });
    };

    await t.test("Overview no longer says that all is quiet", async () => {
      await sees(page, "all quiet");
      await hang(async () => {
        assert.ok(await page.getByText("all quiet").isHidden());
        await page.clock.runFor(10_000);
        await sees(note, "The server does not answer");
      });
      await sees(page, "all quiet");
    });

    await t.test("Jobs keeps its rows, marked as old", async () => {
      await page.goto(`${own.url}/#/jobs`);
      await sees(page, "bert");
      await hang(() => sees(page.locator(".stale"), "bert"));
    });

    await t.test("an action fails visibly", async () => {
      const body = JSON.stringify([{ labels: { alertname: "Hot" } }]);
      await fetch(`${own.url}/api/v2/alerts`, {
        method: "POST",
        body,
        headers: { "Content-Type": "application/json" },
      });
      await page.goto(`${own.url}/#/alerts`);
      const acknowledge = page.getByRole("button", { name: "Acknowledge", exact: true });
      await acknowledge.click();
      const dialog = page.getByRole("dialog");
      await dialog.getByLabel("Your name").fill("primary");
      await hang(async () => {
        await dialog.getByRole("button", { name: "Acknowledge" }).click();
        await page.clock.runFor(30_000);
        await sees(dialog, /not known whether this went through.*does not answer/);
      });
    });
  });
});
