// The alerting pages, in a browser and on the real binary. All data here is made up.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import type { AlertList, Silence } from "../src/oncall/api";
import { field, follow, press, sees, workspaceOf } from "./helpers";
import { eventually, startServer, withPage } from "./rig";

interface Notice {
  path: string | undefined;
  status: string;
  consoleURL: string;
  commonLabels: Record<string, string>;
}

const notices: Notice[] = [];
const receiver = createServer((request, answer) => {
  void text(request).then((body) => {
    notices.push({ ...(JSON.parse(body) as Notice), path: request.url });
    answer.end("thanks");
  });
});
await once(receiver.listen(0, "127.0.0.1"), "listening");
after(() => {
  receiver.close();
  receiver.closeAllConnections();
});
const hook = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;

const server = await startServer({
  args: ["--rules.grace=0s"],
  config: `
global: {rule_query_offset: 0s}
notifiers: {api_receivers: {allow_networks: [127.0.0.1]}}
route: {group_wait: 0s, group_interval: 1s}
rule_templates:
  - name: filed
    params: {limit: 5}
    rules: [{alert: Filed, metric: load, op: ">", threshold: <<limit>>, annotations: {action: Look.}}]
apply_templates: [{template: filed, workspace: copying, params: {limit: 7}}]
`,
});

/** Each test has a workspace of its own. */
const inWorkspace = (workspace: string) => workspaceOf(server, workspace);

const noticeTo = (path: string, status: string, name: string) =>
  eventually(() => {
    const found = notices.find(
      (each) =>
        each.path === path && each.status === status && each.commonLabels.alertname === name,
    );
    assert.ok(found, `no ${status} notice of ${name} at ${path}`);
    return found;
  });

test("from nothing to an acknowledged alert", async () => {
  const night = inWorkspace("night");
  const heat = (value: number, agoMs = 0) => `card_heat{gpu="0"} ${value} ${Date.now() - agoMs}\n`;
  // A day of samples, hot for one hour in every eight.
  const day = Array.from({ length: 1440 }, (_, ago) =>
    heat(ago % 480 >= 420 ? 95 : 60, (ago + 1) * 60_000),
  );
  await server.importText(day.join(""), "night");

  await night.open("/contacts", async (page) => {
    await follow(page, "New contact");
    await field(page, "Name").fill("on-call");
    await press(page, "Webhook");
    await field(page, "Address").fill(`${hook}/night`);
    await press(page, "Save the contact");
    await press(page, "Send a test");
    await sees(page, "Delivered to on-call by webhook");
    await page.keyboard.press("Escape");

    await follow(page, "Put it in one");
    await field(page, "Name").fill("gpu-team");
    await press(page, "Save the group");
    await page.getByRole("listitem", { name: "gpu-team" }).waitFor();

    await follow(page, "Rules");
    await follow(page, "New rule");
    await field(page, "Name").fill("CardHot");
    await field(page, "Metric").fill("card_heat");
    await field(page, "Statistic").selectOption("last");
    await field(page, "Over").fill("5m");
    await field(page, "Threshold").fill("90");
    await field(page, "gpu-team").check();
    await field(page, "What to do").fill("Look at the fans.");
    await sees(page, "Would have fired 3 times last week, and sent 6 webhooks.");
    await page.locator(".preview canvas").waitFor();
    await field(page, "Check every").fill("1s");
    await server.importText(heat(60), "night");
    await press(page, "Save the rule");
    await page.getByRole("heading", { name: "CardHot" }).waitFor();
    await sees(page.getByRole("region", { name: "Why was I not told?" }), /60/);
  });

  await server.importText(heat(97), "night");
  const { consoleURL } = await noticeTo("/night", "firing", "CardHot");
  const onPhone = async (page: Page) => {
    await sees(page, "Look at the fans.");
    await sees(page, /A notice was delivered to on-call by webhook/);
    await page.locator("canvas").waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
    await press(page, "Acknowledge");
    await field(page, "Your name").fill("night shift");
    await field(page, "Note").fill("fan replaced");
    await page.keyboard.press("Enter");
    await sees(
      page.getByRole("region", { name: "State" }),
      /Acknowledged by night shift.*fan replaced/,
    );

    await server.importText(heat(50), "night");
    assert.equal((await noticeTo("/night", "resolved", "CardHot")).consoleURL, consoleURL);
    await page.reload();
    await sees(page.getByRole("region", { name: "State" }), "Recovered.");
    await page.locator("canvas").waitFor();

    await page.goto(night.url("/history"));
    await sees(page, "Fired as warning");
    await field(page, "Kind").selectOption("people");
    await page.getByText("Fired as warning").waitFor({ state: "detached" });
    assert.match(
      await page.getByRole("list", { name: "Events" }).innerText(),
      /Acknowledged by night shift\s+fan replaced\s+CardHot/,
    );
  };
  await withPage(consoleURL, onPhone, { phone: true });
});

test("alerts are filtered and silenced, and their text stays text", async () => {
  const quiet = inWorkspace("quiet");
  const node = '<img src=x>"\\';
  const annotations = {
    summary: "<b>bold</b>",
    runbook_url: "javascript:alert(1)",
    action: "See https://example.org/fans.",
  };
  await quiet.postAlerts([
    { labels: { alertname: "Odd", node }, annotations, generatorURL: "javascript:alert(2)" },
    { labels: { alertname: "Plain", node: "a1" } },
  ]);
  await quiet.open("/alerts", async (page) => {
    await sees(page, "Plain");
    await page.getByRole("button", { name: node }).click();
    await page.getByRole("link", { name: "Plain" }).waitFor({ state: "detached" });
    await follow(page, "Odd");
    await sees(page, "<b>bold</b>");
    await sees(page, "javascript:alert(1)");
    const outside = await page
      .locator("main a:not([href^='#'])")
      .evaluateAll((links) => links.map((link) => link.getAttribute("href")));
    assert.deepEqual(outside, ["https://example.org/fans"]);

    await follow(page, "Silence");
    await sees(page, "Matches 1 alert now");
    await field(page, "Reason").fill("new fan");
    await press(page, "Silence");
    await follow(page, "See the silence");
    await press(page, "End now");
    await press(page.getByRole("dialog"), "End now");
    await sees(page, "This silence has ended");
    assert.deepEqual((await quiet.rpc<AlertList>("AlertService/ListAlerts")).by_standing, {
      open: 2,
    });
  });
});

test("a weekly silence is drawn with the pointer and the keyboard", async () => {
  const weekly = inWorkspace("weekly");
  const draw = async (page: Page) => {
    await press(page, "Weekly");
    await field(page, "A drag marks the same hours on each day").check();
    await field(page, "Sat 02:00").dragTo(field(page, "Sun 03:00"));
    await field(page, "Mon 23:00").press("Space");
    await page.keyboard.press("Shift+ArrowRight");
    await press(page, "Silence");
    await sees(page.getByRole("table"), "Mon 23:00–01:00; Sat–Sun 02:00–04:00 (Asia/Tokyo)");
    await press(page, "Pause");
    await sees(page, "paused");
  };
  await weekly.open("/silences/new?match=node%3Da1", draw, { zone: "Asia/Tokyo" });
  const [silence] = (await weekly.rpc<{ silences: Silence[] }>("SilenceService/List")).silences;
  assert.deepEqual(
    [silence?.matchers, silence?.disabled, silence?.ends_at],
    [['node="a1"'], true, ""],
  );
});

test("a route that is added in the tree leads alerts to its group", async () => {
  const routed = inWorkspace("routed");
  await routed.create({ contact: { name: "dba", webhook: `${hook}/routed` } });
  await routed.create({ contact_group: { name: "db-team", contacts: ["dba"] } });
  await routed.open("/contacts/routes", async (page) => {
    await press(page, "Set up routes");
    await press(page, "Route");
    await field(page, "Label").fill("team");
    await field(page, "Value").fill("db");
    await field(page, "Tell").selectOption("db-team");
    await page.getByText("Grouping and timing").click();
    await field(page, "First wait").fill("soon");
    await press(page, "Done");
    await press(page, "Save the routes");
    await sees(page, /Not saved: .*"soon"/);
    await press(page.getByRole("group", { name: 'Route team="db"' }), "Edit");
    await field(page, "First wait").fill("0s");
    await press(page, "Done");
    await press(page, "Save the routes");
    await sees(page, "Saved the routes");
  });
  await routed.postAlerts([{ labels: { alertname: "Slow", team: "db" } }]);
  await noticeTo("/routed", "firing", "Slow");
});

test("a pack is applied with a parameter, and a rule of it is disabled", async () => {
  const packed = inWorkspace("packed");
  await packed.open("/rules/packs", async (page) => {
    await page.getByRole("region", { name: "gpu", exact: true }).waitFor();
    await follow(page.getByRole("region", { name: "filed" }), "Apply");
    await field(page, "limit").fill("many");
    await press(page, "Apply the pack");
    await sees(page, /Not saved: .*"many"/);
    await field(page, "limit").fill("9");
    await press(page, "Apply the pack");
    await sees(page, "avg_over_time(load[1m]) > 9");
    await press(page, "Disable");
    await page.getByRole("button", { name: "Enable" }).waitFor();
  });
  assert.deepEqual((await packed.get("template_use", "filed")).disabled_rules, ["Filed"]);
});

test("a rule from a file is read-only, and its copy has the parameters filled in", async () => {
  const copying = inWorkspace("copying");
  await copying.open("/rules", async (page) => {
    await follow(page, "Filed");
    await sees(page, "so it is read-only here");
    assert.equal(await page.getByRole("link", { name: /^Edit/ }).count(), 0);
    await follow(page, "Copy");
    await press(page, "Save the rule");
    await page.getByRole("heading", { name: "FiledCopy" }).waitFor();
  });
  const [copy] = (await copying.get("rule_group", "custom")).rules;
  assert.deepEqual([copy?.levels?.warning?.threshold, copy?.annotations], [7, { action: "Look." }]);
});

test("an imported rule is edited without losing keys or someone else's change", async () => {
  const edited = inWorkspace("edited");
  const yaml = (limit: number) => `groups:
  - name: g
    limit: 50
    rules:
      - {alert: Slow, expr: latency > ${limit}, recovery_threshold: 0.5, incident: {by: [pod]}, annotations: {docs: x}}
`;
  await edited.open("/rules/yaml", async (page) => {
    await field(page, "File to import").setInputFiles({
      name: "r.yml",
      mimeType: "text/yaml",
      buffer: Buffer.from(`\uFEFF${yaml(1)}`, "utf16le"),
    });
    await press(page, "Check");
    await press(page, "Import");
    await sees(page, "Imported 1 definition.");

    await page.goto(edited.url("/rules/edit?id=Slow"));
    const query = page.getByRole("textbox", { name: "Query" });
    await query.fill("latency >");
    await sees(page.locator(".preview"), /parse error|unexpected/);
    await query.fill("latency > 3");
    await edited.rpc("DefinitionService/Import", { yaml: yaml(2) });
    const before = await edited.get("rule_group", "g");
    await press(page, "Save the rule");
    await sees(page, "Someone changed this");
    assert.deepEqual(await edited.get("rule_group", "g"), before);
    await press(page, "Replace it with mine");
    await page.getByRole("heading", { name: "Slow", exact: true }).waitFor();
    assert.deepEqual(await edited.get("rule_group", "g"), {
      ...before,
      rules: [{ ...before.rules[0], expr: "latency > 3" }],
    });

    await page.goto(edited.url("/rules/yaml"));
    const [file] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
    assert.match(await readFile(await file.path(), "utf8"), /^groups:[^]*latency > 3/);

    await page.goto(edited.url("/rules/show?id=Slow"));
    await press(page, "Delete");
    await press(page.getByRole("dialog"), "Delete");
    await sees(page, "No rules yet");
  });
});

test("a contact is edited without showing or losing its secrets", async () => {
  const secret = inWorkspace("secret");
  const contact = {
    name: "bot",
    webhook: { url: `${hook}/sesame`, hmac_secret: "sesame", timeout: "9s" },
  };
  await secret.create({ contact });
  await secret.open("/contacts/edit?name=bot", async (page) => {
    await field(page, "Told of").selectOption("critical");
    await secret.rpc("DefinitionService/SetDisabled", {
      kind: "contact",
      name: "bot",
      disabled: false,
    });
    await press(page, "Save the contact");
    await press(page, "Load their version");
    await page.getByText("Someone changed this").waitFor({ state: "detached" });
    await field(page, "Told of").selectOption("warning");
    assert.doesNotMatch(await page.content(), /sesame/);
    await press(page, "Save the contact");
    await press(page, "Send a test");
    await noticeTo("/sesame", "firing", "TestNotice");
  });
  assert.deepEqual((await secret.get("contact", "bot")).webhook, {
    url: "<secret:1.2>",
    hmac_secret: "<secret:1.1>",
    timeout: "9s",
    min_level: "warning",
  });
});
