// The pages about metrics, in a browser. All data is made up; each test has a workspace of its own.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { eventually, startServer, withPage } from "./rig";

const brokenExporter = createServer((_, answer) => answer.writeHead(500).end()).unref();
await once(brokenExporter.listen(0, "127.0.0.1"), "listening");

const config = `
scrape_configs:
  - job_name: broken
    workspace: scraped
    scrape_interval: 1s
    static_configs: [{targets: ["127.0.0.1:${(brokenExporter.address() as AddressInfo).port}"]}]
packs:
  - {name: gpu, workspace: fleet, interval: 1s, query_offset: 0s, params: {prices: {H100: 2.5}}}
`;
const server = await startServer({ config });

const at = (path: string, params: Record<string, string>) =>
  `${server.url}/#${path}?${new URLSearchParams({ refresh: "1s", ...params }).toString()}`;
const paramOf = (page: Page, name: string) =>
  new URLSearchParams(page.url().split("?")[1]).get(name);
const heading = (page: Page, name: string) =>
  page.getByRole("heading", { name, exact: true }).waitFor();
const chart = (page: Page, name: string) => page.getByRole("img", { name, exact: true });

/** Two nodes of four cards: a job holds six, of which one is hot and one lags. */
function dcgmScrape(): string {
  const lines = Array.from({ length: 8 }, (_, i) => {
    const holder =
      i < 6 ? `,namespace="lab",pod="worker-${i >> 2}",training_job="pretrain",team="vision"` : "";
    const labels = `{Hostname="node-${i >> 2}",gpu="${i % 4}",UUID="GPU-${i}",modelName="H100"${holder}}`;
    const use = i >= 6 ? 0 : i === 4 ? 41 : 95;
    return `DCGM_FI_DEV_GPU_UTIL${labels} ${use}\nDCGM_FI_DEV_GPU_TEMP${labels} ${i === 2 ? 91 : 60}\n`;
  });
  return `${lines.join("")}training_loss{training_job="pretrain"} 2.5\n`;
}

test("from an exporter's series to a job, a pod and a card", async () => {
  await server.importText(dcgmScrape(), "fleet");
  await withPage(at("/jobs", { workspace: "fleet", range: "15m" }), async (page) => {
    await page.getByText("6 of 8").waitFor();
    await page
      .getByRole("table", { name: "Jobs" })
      .getByRole("link", { name: "pretrain", exact: true })
      .click();
    await heading(page, "pretrain");
    await chart(page, "Loss: 1 series").waitFor();
    const marked = (tone: string) =>
      page.locator(`.heat-cell.marked-${tone}`).getAttribute("aria-label");
    assert.match((await marked("critical")) ?? "", /^node-0 GPU 2 .* Hot: 91 °C$/);
    assert.match((await marked("warning")) ?? "", /^node-1 GPU 0 .* 41% use .* against 95%/);
    await page.getByRole("button", { name: "By card" }).click();
    await chart(page, "Temperature: 6 series").waitFor();

    await page.getByRole("table", { name: "Pods" }).getByRole("link", { name: "worker-0" }).click();
    await heading(page, "worker-0");
    await page.locator(".heat-cell.marked-critical").click();
    await heading(page, "node-0 GPU 2");
    await page.reload();
    await page.locator(".stat", { hasText: "Temperature" }).getByText("91 °C").waitFor();
    await chart(page, "Temperature: 1 series").waitFor();
    await page.getByRole("navigation", { name: "Breadcrumbs" }).getByText("worker-0").waitFor();
    assert.equal(paramOf(page, "range"), "15m");

    await page
      .getByRole("region", { name: "GPU use" })
      .getByRole("button", { name: "Enlarge" })
      .click();
    await page.getByRole("dialog").getByRole("img", { name: "GPU use: 1 series" }).waitFor();
    await page.keyboard.press("Escape");
    await page.getByRole("dialog").waitFor({ state: "detached" });

    await page.goto(at("/jobs/hours", { workspace: "fleet" }));
    await page.getByLabel("Group by a label").fill("team");
    await page.keyboard.press("Enter");
    await page.getByRole("row", { name: /^vision .*\d\sUSD/ }).waitFor();
    assert.equal(paramOf(page, "by"), "team");

    await page.goto(at("/jobs", { workspace: "fleet" }));
    await page.getByRole("link", { name: "node-1 GPU 3 · 0% · free" }).click();
    await heading(page, "node-1 GPU 3");
    await chart(page, "Temperature: 1 series").waitFor();
  });
});

test("an empty workspace says what to do, and notices its first sample", async () => {
  await withPage(at("/jobs", { workspace: "new" }), async (page) => {
    await page.getByText('- name: gpu workspace: "new"').waitFor();
    await page.keyboard.type("go");
    await page.getByText("-H 'X-Scope-OrgID: new'").waitFor();
    await server.importText("a 1", "new");
    await page.getByText("Nothing is firing").waitFor();
  });
});

test("the picker leads to another workspace's targets", async () => {
  await withPage(at("/targets", {}), async (page) => {
    await page.getByText("Nothing is scraped in this workspace").waitFor();
    await page.getByLabel("Workspace").selectOption("scraped");
    await page.getByRole("table", { name: "Targets" }).getByText("down", { exact: true }).waitFor();
    assert.equal(paramOf(page, "workspace"), "scraped");
  });
});

test("Explore completes, marks errors, draws, zooms and lists", async () => {
  await server.importText(
    '# HELP fan_watts What a fan draws.\nfan_watts{fan="a"} 1500\nfan_watts{fan="b"} 20\n',
    "explore",
  );
  await withPage(at("/explore", { workspace: "explore" }), async (page) => {
    const editor = page.getByRole("textbox", { name: "Query" });
    await editor.fill('fan_watts{fan!="ü"} oops');
    await editor.press("Enter");
    await page.getByRole("alert").getByText("parse error").waitFor();
    assert.equal(await page.locator(".cm-lintRange-error").innerText(), "oops");

    await editor.fill("");
    await editor.pressSequentially("a + fill_r");
    await page.getByRole("option", { name: "fill_right" }).waitFor();

    await editor.fill("");
    await editor.pressSequentially("fan_w");
    await page.getByRole("option", { name: "fan_watts" }).click();
    await page.getByRole("button", { name: "Run" }).click();
    const box = await chart(page, "Result: 2 series").boundingBox();
    assert.ok(box);
    assert.equal(paramOf(page, "expr"), "fan_watts");

    await page.mouse.move(box.x + box.width * 0.25, box.y + 100);
    await page.mouse.down();
    await page.mouse.move(box.x + box.width * 0.75, box.y + 100, { steps: 4 });
    await page.mouse.up();
    await eventually(() => {
      const minutes = (Number(paramOf(page, "to")) - Number(paramOf(page, "from"))) / 60_000;
      assert.ok(minutes > 28 && minutes < 36, `half of an hour, not ${minutes} minutes`);
    });
    await page.getByText("Nothing matches").waitFor();
    await page.goBack();
    await page.getByRole("button", { name: "Table" }).click();
    await page.getByRole("row", { name: "fan=a" }).getByText("1.5 kW").waitFor();

    await page.getByRole("link", { name: "Metrics" }).click();
    await page.getByRole("row", { name: "fan_watts" }).getByText("What a fan draws.").waitFor();
    await page.getByRole("link", { name: "Cardinality" }).click();
    await page.getByRole("row", { name: "fan_watts 2", exact: true }).waitFor();
    await page.getByRole("link", { name: "fan", exact: true }).first().click();
    await page.getByRole("row", { name: "fan=b 1", exact: true }).waitFor();
  });
});

test("label text is never markup, PromQL or a formula", async () => {
  const text = '=1+1"} <img src=x onerror=alert(1)> \\ #?&/%';
  const value = JSON.stringify(text);
  const holder = `training_job=${value},namespace=${value}`;
  await server.importText(
    `job:gpus_allocated{${holder}} 1\ntraining_loss{${holder}} 3\n` +
      `card:power_watts{${holder},pod=${value},node=${value},gpu="0",uuid=${value}} 300\n` +
      `model:requests_per_second{model_name=${value}} 7\n`,
    "odd",
  );
  await withPage(at("/jobs", { workspace: "odd" }), async (page) => {
    await page.getByRole("table", { name: "Jobs" }).getByRole("link", { name: text }).click();
    await heading(page, text);
    await chart(page, "Loss: 1 series").waitFor();
    await page.locator(".heat-cell").click();
    await heading(page, `${text} GPU 0`);
    await chart(page, "Power: 1 series").waitFor();

    await page.getByRole("link", { name: "Inference" }).click();
    await page.getByRole("link", { name: text }).click();
    await heading(page, text);
    await page.getByRole("link", { name: "Open in Explore" }).click();
    await page.getByRole("button", { name: "Table" }).click();
    await page.getByRole("table", { name: "Result" }).getByText(text).waitFor();
    assert.equal(await page.locator("main img").count(), 0);

    const [saved] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: "CSV" }).click(),
    ]);
    const csv = await readFile(await saved.path(), "utf8");
    assert.ok(csv.endsWith(`,"'${text.replace('"', '""')}",7\r\n`), csv);
  });
});

test("a failed refresh says so and keeps the data, on a phone too", async () => {
  await server.importText('model:requests_per_second{model_name="m"} 7', "phone");
  const use = async (page: Page) => {
    await page.getByRole("button", { name: "Menu" }).click();
    await page.getByRole("link", { name: "Inference" }).click();
    await chart(page, "Requests: 1 series").waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
    await page.route("**/api/v1/query", (route) =>
      route.fulfill({ status: 422, json: { error: "out of memory" } }),
    );
    await page.getByText(/Not up to date since .* out of memory/).waitFor();
    assert.ok(await page.getByRole("table", { name: "Models" }).getByText("7/s").isVisible());
  };
  await withPage(at("/", { workspace: "phone" }), use, { phone: true, dark: true });
});
