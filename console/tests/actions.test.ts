// An action does what was asked, to what is shown, once, and can be undone. All data is made up.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import type { AlertList, Rule, Silence } from "../src/oncall/api";
import { field, follow, press, sees, workspaceOf } from "./helpers";
import { eventually, startServer, withPage, type PageOptions } from "./rig";

const server = await startServer();

type Workspace = ReturnType<typeof workspaceOf>;
type Case = (page: Page, workspace: Workspace) => Promise<void>;

/** The questions that the page has asked in this case, and how the next will be answered. */
const questions = { asked: 0, drop: true };
let cases = 0;

/** The cases share a page, and each has a workspace of its own. */
function onOnePage(name: string, options: PageOptions, all: Record<string, Case>) {
  const visit = (t: { test: typeof test }) => async (page: Page) => {
    page.on("dialog", (dialog) => {
      questions.asked++;
      void (questions.drop ? dialog.accept() : dialog.dismiss());
    });
    await page.evaluate(() => localStorage.setItem("tocsin.name", "primary"));
    for (const [title, run] of Object.entries(all)) {
      const workspace = workspaceOf(server, `case-${++cases}`);
      questions.drop = true;
      await page.goto(workspace.url("/nowhere"));
      await sees(page, "There is no such page");
      questions.asked = 0;
      await t.test(title, () => run(page, workspace));
    }
  };
  test(name, (t) => withPage(`${server.url}/#/nowhere`, visit(t as never), options));
}

/** The server gets the next call of `method`, but its answer never arrives. */
const loseReply = (page: Page, method: string) =>
  page.evaluate((path) => {
    const real = window.fetch;
    window.fetch = async (url, init) => {
      const answer = await real(url, init);
      if (typeof url !== "string" || !url.endsWith(path)) return answer;
      window.fetch = real;
      throw new TypeError("Failed to fetch");
    };
  }, method);

const silences = async ({ rpc }: Workspace) =>
  (await rpc<{ silences: Silence[] }>("SilenceService/List")).silences;

/** The label `name` of each alert with that standing. */
async function alertsThatAre({ rpc }: Workspace, standing: string, name = "node") {
  const { alerts } = await rpc<AlertList>("AlertService/ListAlerts", { standings: [standing] });
  return alerts.map(({ labels }) => labels[name]).sort();
}

const hot = (node: string, more = {}) => ({ labels: { alertname: "Hot", node, ...more } });
const isPressed = (page: Page, name: string) =>
  page.getByRole("button", { name, exact: true, pressed: true }).waitFor();
const LEVELS = { critical: { op: ">", threshold: 90, times: 3, recovery_threshold: 85 } };

async function saveRule(page: Page, { get }: Workspace, group = "g"): Promise<Rule[]> {
  await press(page, "Save the rule");
  await page.getByRole("link", { name: "Copy" }).waitFor();
  return (await get("rule_group", group)).rules;
}

onOnePage(
  "at a desk",
  {},
  {
    async "Silence these covers the alerts that are listed, and no others"(page, workspace) {
      await workspace.postAlerts([
        hot("rack1-a", { gpu: "0" }),
        hot("rack1-b", { gpu: "1" }),
        hot("rack1-a", { gpu: "1", severity: "critical" }),
        hot("rack2-a", { gpu: "0" }),
      ]);
      await page.goto(workspace.url("/alerts?rule=Hot&level=warning&q=rack1"));
      await press(page, "Silence these 2");
      await sees(page, "Matches 2 alerts now");
      assert.equal(await page.getByRole("button", { name: "This node" }).count(), 0);
      await press(page, "Silence");
      await sees(page, /^Silenced$/);
      await workspace.postAlerts([hot("rack1-a", { gpu: "1" })]);
      assert.deepEqual(await alertsThatAre(workspace, "silenced"), ["rack1-a", "rack1-b"]);
      await press(page, "Undo");
      await sees(page, "Undone");
      assert.deepEqual(await silences(workspace), []);
    },

    async "a scheduled silence keeps its start when it is given a duration"(page, workspace) {
      const request = { matchers: ["node=a"], starts_at: "now+7d", duration: "2h" };
      const { id, starts_at = "" } = await workspace.rpc<Silence>("SilenceService/Create", request);
      await page.goto(workspace.url(`/silences/${id}`));
      await press(page, "8h");
      await press(page, "Save");
      await sees(page, "Saved the silence");
      const [saved] = await silences(workspace);
      assert.equal(saved?.starts_at, starts_at);
      assert.equal(Date.parse(saved.ends_at ?? "") - Date.parse(starts_at), 8 * 3_600_000);
    },

    async "a silence that is switched to Weekly recurs, in the hours of a drag"(page, workspace) {
      const request = { matchers: ["node=a"], duration: "2h" };
      const { id } = await workspace.rpc<Silence>("SilenceService/Create", request);
      await page.goto(workspace.url(`/silences/${id}`));
      await press(page, "Weekly");
      await field(page, "Sat 22:00").dragTo(field(page, "Sun 01:00"));
      const zones = await field(page, "Time zone").locator("option").allTextContents();
      assert.ok(zones.includes("Europe/Kyiv") && !zones.includes("Asia/Calcutta"));
      await field(page, "Time zone").selectOption("Asia/Kolkata");
      await press(page, "Save");
      await sees(page, "Sat 22:00–02:00 (Asia/Kolkata)");
      await sees(page, "Saved the silence");
      assert.equal((await silences(workspace))[0]?.ends_at, "");
    },

    async "a threshold rule is the same rule in PromQL"(page, workspace) {
      const rules = [{ alert: "Hot", metric: "heat", levels: LEVELS }];
      await workspace.create({ rule_group: { name: "g", rules } });
      await page.goto(workspace.url("/rules/edit?id=Hot"));
      await field(page, "Threshold").fill("95");
      await press(page, "PromQL");
      await isPressed(page, "PromQL");
      const [rule] = await saveRule(page, workspace);
      assert.deepEqual(
        [rule?.expr, rule?.labels, rule?.times, rule?.recovery_threshold],
        ["avg_over_time(heat[1m]) > 95", { severity: "critical" }, 3, 85],
      );
      await press(page, "Undo");
      await sees(page, "Undone");
      assert.equal((await workspace.get("rule_group", "g")).rules[0]?.metric, "heat");
    },

    async "a rule shows the level that its group sets, and can be given another"(page, workspace) {
      const rules = [
        { alert: "Query", expr: "heat > 90" },
        { alert: "Limit", metric: "heat", op: ">", threshold: 90 },
      ];
      await workspace.create({
        rule_group: { name: "g", labels: { severity: "critical" }, rules },
      });
      await page.goto(workspace.url("/rules/edit?id=Query"));
      assert.equal(await field(page, "Level").inputValue(), "critical");
      await field(page, "Level").selectOption("warning");
      await saveRule(page, workspace);
      await page.goto(workspace.url("/rules/edit?id=Limit"));
      await field(page, "critical").uncheck();
      await field(page, "warning").check();
      await field(page, "Threshold").fill("90");
      const saved = await saveRule(page, workspace);
      assert.deepEqual(
        saved.map(({ labels }) => labels?.severity),
        ["warning", "warning"],
      );
    },

    async "the mute period's placeholder is that of the rule's route"(page, workspace) {
      await workspace.create({ contact_group: { name: "team" } });
      const routes = [{ matchers: ["alertname=Often"], repeat_interval: "10m" }];
      await workspace.create({ routing: { route: { routes } } });
      await page.goto(workspace.url("/rules/new"));
      await field(page, "Name").fill("Seldom");
      await page.getByPlaceholder("the route's 4h", { exact: true }).waitFor();
      await field(page, "Name").fill("Often");
      await page.getByPlaceholder("the route's 10m", { exact: true }).waitFor();
      await field(page, "team").check();
      await page.getByPlaceholder("1h if critical, otherwise 24h").waitFor();
    },

    async "a note that someone else edits leaves who acknowledged, and when"(page, workspace) {
      await workspace.postAlerts([hot("a")]);
      const [{ id } = { id: "" }] = (await workspace.rpc<AlertList>("AlertService/ListAlerts"))
        .alerts;
      const request = { id, by: "secondary", comment: "looking" };
      const before = await workspace.rpc<AlertList["alerts"][0]>(
        "AlertService/Acknowledge",
        request,
      );
      await page.goto(workspace.url(`/alerts/${id}`));
      await press(page, "Edit note");
      await field(page, "Note").last().fill("a fan");
      await press(page, "Save the note");
      await sees(page, /Acknowledged by secondary.*a fan/);
      await sees(page, "Note changed by primary");
      const after = await workspace.rpc<typeof before>("AlertService/GetAlert", { id });
      assert.deepEqual(after.acknowledgement, { ...before.acknowledgement, comment: "a fan" });
    },

    async "a save whose reply was lost is made once"(page, workspace) {
      await page.goto(workspace.url("/silences/new"));
      await field(page, "Label").fill("node");
      await field(page, "Value").fill("a ");
      await loseReply(page, "SilenceService/Create");
      await press(page, "Silence");
      await sees(page, "It is not known whether this went through");
      await field(page, "Reason").fill("edited since");
      await press(page, "Silence");
      await sees(page, "Your earlier try went through after all");
      await field(page, "Reason").fill("");
      await press(page, "Silence");
      await sees(page, /^Silenced$/);
      assert.deepEqual(
        (await silences(workspace)).map(({ matchers }) => matchers),
        [['node="a"']],
      );

      await page.goto(workspace.url("/rules/new?expr=heat"));
      await field(page, "Name").fill("Hot");
      await loseReply(page, "DefinitionService/Create");
      await press(page, "Save the rule");
      await sees(page, "It is not known whether this went through");
      assert.equal((await saveRule(page, workspace, "custom")).length, 1);
      assert.equal(questions.asked, 0);
    },

    async "edits are dropped only after a question"(page, workspace) {
      questions.drop = false;
      const refused = async (leave: () => Promise<unknown>) => {
        const [before, url] = [questions.asked, page.url()];
        await leave();
        await eventually(() => assert.deepEqual([questions.asked, page.url()], [before + 1, url]));
      };
      await page.goto(workspace.url("/contacts/routes"));
      await press(page, "Set up routes");
      await press(page, "Route");
      await field(page, "Label").fill("team");
      await refused(() => page.keyboard.press("Escape"));
      await press(page, "Done");
      await refused(() => follow(page, "Groups"));
      await refused(() => page.evaluate(() => history.back()));
      await refused(() => page.keyboard.type("ga"));
      await sees(page, 'team=""');

      questions.drop = true;
      const request = { matchers: ["node=a"], windows: [{ days: ["sat"] }] };
      const { id } = await workspace.rpc<Silence>("SilenceService/Create", request);
      await page.goto(workspace.url(`/silences/${id}`));
      await field(page, "Reason").fill("backups");
      questions.drop = false;
      await refused(() => press(page, "Pause"));
      assert.equal(await field(page, "Reason").inputValue(), "backups");
      assert.equal((await silences(workspace))[0]?.disabled, false);
    },

    async "an import says which rules will go, and can be undone"(page, workspace) {
      const rules = ["A", "B", "C", "D", "E", "F"].map((alert) => ({ alert, expr: "up" }));
      await workspace.create({ rule_group: { name: "g", rules } });
      const before = await workspace.get("rule_group", "g");
      await page.goto(workspace.url("/rules/yaml"));
      await field(page, "YAML").fill(`
groups: [{name: g, rules: [{alert: A, expr: up, notify: [team]}]}]
contacts: [{name: primary}]
contact_groups: [{name: team, contacts: [primary]}]`);
      await press(page, "Check");
      await sees(page, "This removes its rules B, C, D, E, F");
      await sees(page, "It has no channel");
      await press(page, "Import anyway");
      await press(page, "Undo");
      await sees(page, "Undone");
      assert.deepEqual(await workspace.get("rule_group", "g"), before);
      await assert.rejects(workspace.get("contact", "primary"), /NOT_FOUND/);

      await field(page, "YAML").fill(
        "contacts: [{name: a, slack: <secret:1.1>}, {name: b, webhook: <secret:2.1>}]",
      );
      await press(page, "Check");
      await sees(page, /contact "a": slack: <secret:1.1>\s+contact "b": webhook: <secret:2.1>/);
    },

    async "ending a silence, and disabling or deleting a group, can be undone"(page, workspace) {
      const undo = async () => {
        await press(page, "Undo");
        await sees(page, "Undone");
      };
      await workspace.rpc("SilenceService/Create", { matchers: ["node=a"], duration: "1h" });
      const [silence] = await silences(workspace);
      await page.goto(workspace.url(`/silences/${silence?.id}`));
      await press(page, "7d");
      await press(page, "Save");
      await undo();
      await press(page, "End now");
      await press(page.getByRole("dialog"), "End now");
      await undo();
      assert.deepEqual(
        (await silences(workspace)).map(({ ends_at }) => ends_at),
        [silence?.ends_at],
      );

      await workspace.create({ rule_group: { name: "g", rules: [{ alert: "A", expr: "up" }] } });
      const group = await workspace.get("rule_group", "g");
      await page.goto(workspace.url("/rules/groups"));
      await press(page, "Disable");
      await page.getByRole("button", { name: "Enable" }).waitFor();
      await undo();
      await page.getByRole("button", { name: "Disable" }).waitFor();
      await press(page, "Delete");
      await press(page.getByRole("dialog"), "Delete");
      await undo();
      assert.deepEqual(await workspace.get("rule_group", "g"), group);
    },

    async "an old row of History leads to its own episode"(page, workspace) {
      const events = (count: number) =>
        eventually(async () => {
          const request = { kinds: ["firing", "resolved"] };
          const history = await workspace.rpc<{ events: [] }>("AlertService/ListHistory", request);
          assert.equal(history.events.length, count);
        });
      await workspace.postAlerts([hot("a")]);
      await events(1);
      await workspace.postAlerts([{ ...hot("a"), endsAt: new Date().toISOString() }]);
      await events(2);
      await workspace.postAlerts([hot("a"), hot("other")]);
      await events(4);
      await page.goto(workspace.url("/history?kind=states"));
      await sees(page, "other");
      await field(page, "Search, or label=value").fill("HOT oth");
      await eventually(async () => assert.equal(await page.getByText("Fired as").count(), 1));
      await field(page, "Search, or label=value").fill("");
      await sees(page, "Recovered");
      await page.getByRole("link", { name: "Hot" }).last().click();
      await sees(page, "This is an earlier episode");
      await sees(page.getByRole("region", { name: "State" }), "ended");
      await follow(page, "See the latest");
      await page.getByRole("button", { name: "Acknowledge" }).waitFor();
    },

    async "all the alerts of an event, and all the events of an alert, can be seen"(
      page,
      workspace,
    ) {
      await workspace.create({ contact: { name: "primary", webhook: "http://127.0.0.1:1/" } });
      await workspace.create({ contact_group: { name: "team", contacts: ["primary"] } });
      await workspace.create({ routing: { route: { receiver: "team", group_wait: "0s" } } });
      await workspace.postAlerts(Array.from({ length: 132 }, (_, node) => hot(`n${node}`)));
      await eventually(async () => {
        const request = { kinds: ["queued"] };
        assert.ok(
          (await workspace.rpc<{ events: [] }>("AlertService/ListHistory", request)).events.length,
        );
      });
      await page.goto(workspace.url("/history?kind=sent"));
      await page.getByRole("button", { name: "and 130 more alerts" }).first().click();
      const links = page.getByRole("dialog").getByRole("link");
      await eventually(async () => assert.equal(await links.count(), 132));

      const [, id] = /alerts\/(\w+)/.exec((await links.first().getAttribute("href")) ?? "") ?? [];
      for (let note = 0; note < 41; note++)
        await workspace.rpc("AlertService/Acknowledge", { id, comment: `note ${note}` });
      await links.first().click();
      await press(page, "Show earlier ones");
      await sees(page, "Fired as warning");
    },

    async "Changes finds a rule by its name, and shows before and after"(page, workspace) {
      const yaml = (limit: number, other: number) =>
        `groups: [{name: g, rules: [{alert: Hot, expr: heat > ${limit}}, {alert: Slow, expr: lag > ${other}}]}]`;
      for (const text of [yaml(90, 1), yaml(95, 1), yaml(95, 2)])
        await workspace.rpc("DefinitionService/Import", { yaml: text });
      await workspace.rpc("SilenceService/Create", { matchers: ["node=a"], duration: "1h" });
      await page.goto(workspace.url("/changes"));
      await sees(page, 'node="a"');
      await field(page, "Name, rule or label").fill("hot");
      const details = page.getByRole("button", { name: "Details" });
      await eventually(async () => assert.equal(await details.count(), 2));
      await details.first().click();
      assert.match(await page.locator("del").innerText(), /heat > 90/);
      assert.match(await page.locator("ins").innerText(), /heat > 95/);
    },

    async "likely slips get a hint"(page, workspace) {
      await workspace.create({ rule_group: { name: "g", rules: [{ alert: "Hot", expr: "up" }] } });
      await page.goto(workspace.url("/rules/new"));
      await field(page, "Name").fill("Hot");
      await field(page, "Threshold").fill("90");
      await field(page, "critical").check();
      await field(field(page, "Level critical"), "Threshold").fill("80");
      await sees(page, "The critical threshold is reached before the warning one");
      await sees(page, "The group g already has a rule of this name");

      await page.goto(workspace.url("/contacts/routes"));
      await press(page, "Set up routes");
      await press(page, "Inhibition");
      await press(page, "Done");
      await sees(page, "With neither, it holds nothing back");
    },

    async "a first test notice says what to configure"(page, workspace) {
      const contact = {
        name: "primary",
        email: "primary@example.org",
        webhook: "http://127.0.0.1:1/",
      };
      await workspace.create({ contact });
      await page.goto(workspace.url("/contacts"));
      await press(page, "Send a test");
      await sees(page, /notifiers:\s+email: \{smarthost.*\s+api_receivers: \{allow_networks/);
    },
  },
);

onOnePage(
  "on a phone",
  { phone: true },
  {
    async "a second tap on Acknowledge takes no other alert, and the first is undone"(
      page,
      workspace,
    ) {
      await workspace.postAlerts([hot("a"), hot("b")]);
      await page.clock.install();
      for (const path of ["/alerts", "/alerts?standing=open"]) {
        await page.goto(workspace.url(path));
        const button = page.getByRole("button", { name: "Acknowledge", exact: true });
        await eventually(async () => assert.equal(await button.count(), 2));
        const { x, y, width, height } = (await button.first().boundingBox()) ?? assert.fail();
        // The rows stay for a few seconds, which must not pass however slow this test is.
        await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 60_000);
        const tap = () => page.touchscreen.tap(x + width / 2, y + height / 2);
        await tap();
        await eventually(async () => {
          await page.clock.runFor(20);
          assert.equal(
            await page.locator("li[inert], li button:disabled:not([aria-busy=true])").count(),
            1,
          );
        });
        await tap();
        await page.clock.resume();
        assert.equal(page.url(), workspace.url(path));
        assert.equal((await alertsThatAre(workspace, "acknowledged")).length, 1);
        await press(page, "Undo");
        await sees(page, "Undone");
        assert.deepEqual(await alertsThatAre(workspace, "open"), ["a", "b"]);
        // Or the browser counts the next tap as one of these.
        await sleep(1000);
      }
    },

    async "an alert's silence can cover its node or its job"(page, workspace) {
      const job = { cluster: "east", namespace: "ml", training_job: "bert" };
      await workspace.postAlerts([hot("a", { ...job, gpu: "0", pod: "bert-0" })]);
      await page.goto(workspace.url("/alerts"));
      await follow(page, "Silence");
      await isPressed(page, "This alert");
      await press(page, "This job");
      await sees(page, 'training_job="bert"');
      await press(page, "This node");
      await page.getByText("Edit the labels").click();
      await press(page, "Weekly");
      const widthOf = async (label: string) =>
        (await field(page, label).first().boundingBox())?.width ?? 0;
      assert.ok((await widthOf("Label")) >= 150);
      assert.ok((await widthOf("Sat 22:00")) >= 22);
      await press(page, "2h");
      await press(page, "Silence");
      await sees(page, "A silence holds its notices back");
      assert.deepEqual((await silences(workspace))[0]?.matchers, ['node="a"', 'cluster="east"']);
    },
  },
);

// Last, since the first token turns sign-in on.
test("a lock-out is warned of", () =>
  withPage(`${server.url}/#/tokens`, async (page) => {
    await press(page, "New token");
    await field(page, "Name").fill("admin");
    await field(page, "Expires").selectOption("7d");
    await sees(page, "When it expires, there may be no admin left");
    await press(page, "Create");
    await press(page, "I have saved it");
    await sees(page, "The last admin of all workspaces expires at");
    await press(page, "Revoke");
    await sees(page, "It is the only admin of all workspaces");
    await page.goto(`${server.url}/#/silences`);
    await sees(page, "Nothing is silenced");
    await sees(page, "The last admin of all workspaces expires at");
  }));
