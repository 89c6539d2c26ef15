// The pages about metrics show what is so. All data is made up; each test has a workspace of its own.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Locator, Page } from "playwright-core";
import { eventually, startServer, withPage } from "./rig";

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

/** What dcgm-exporter says of cards with these uses. */
function cards(node: string, uses: number[], more = ""): string {
  const lines = uses.map((use, gpu) => {
    const labels = `{Hostname="${node}",gpu="${gpu}",UUID="GPU-${node}-${gpu}"${more}}`;
    return `DCGM_FI_DEV_GPU_UTIL${labels} ${use}\nDCGM_FI_DEV_GPU_TEMP${labels} 60\n`;
  });
  return lines.join("");
}

let secondNodeIsDown = false;
const exporter = createServer(({ url }, answer) => {
  if (url === "/a") answer.end(cards("a", [80, 80]));
  else if (secondNodeIsDown) answer.writeHead(503).end();
  else answer.end(cards("b", [20, 20, 20, 20]));
}).unref();
await once(exporter.listen(0, "127.0.0.1"), "listening");
const target = (node: string) =>
  `{targets: ["127.0.0.1:${(exporter.address() as AddressInfo).port}"],
    labels: {__metrics_path__: /${node}, instance: ${node}, training_job: bert}}`;

const server = await startServer({
  args: ["--rules.grace=0s"],
  config: `
scrape_configs:
  - job_name: gpu
    workspace: fleet
    scrape_interval: 1s
    fallback_scrape_protocol: PrometheusText0.0.4
    static_configs: [${target("a")}, ${target("b")}]
packs:
  - {name: gpu, workspace: fleet, interval: 1s, query_offset: 0s}
`,
});

const at = (path: string, workspace: string, params: Record<string, string> = {}) =>
  `${server.url}/#${path}?${new URLSearchParams({ workspace, ...params }).toString()}`;
const paramOf = (page: Page, name: string) =>
  new URLSearchParams(page.url().split("?")[1]).get(name);
const sees = (within: Page | Locator, words: string | RegExp) =>
  within.getByText(words).locator("visible=true").first().waitFor();
const press = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true }).click();
const follow = (within: Page | Locator, name: string) =>
  within.getByRole("link", { name, exact: true }).click();
const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const stat = (page: Page, label: string) => page.locator(".stat", { hasText: label });
const rowsAre = (page: Page, table: string, patterns: RegExp[]) =>
  eventually(async () => {
    const rows = await page.getByRole("table", { name: table }).locator("tbody tr").allInnerTexts();
    assert.equal(rows.length, patterns.length, rows.join("\n"));
    patterns.forEach((pattern, i) =>
      assert.match(rows[i]?.replace(/\s+/g, " ").trim() ?? "", pattern),
    );
  });

async function csvOf(page: Page): Promise<string> {
  const [saved] = await Promise.all([page.waitForEvent("download"), press(page, "CSV")]);
  return readFile(await saved.path(), "utf8");
}

/** A sample each `everyMs` from `fromAgoMs` to `toAgoMs` before now. */
function history(
  series: string,
  fromAgoMs: number,
  toAgoMs: number,
  everyMs: number,
  value: (agoMs: number) => number,
): string {
  const now = Date.now();
  let text = "";
  for (let ago = fromAgoMs; ago >= toAgoMs; ago -= everyMs)
    text += `${series} ${value(ago)} ${now - ago}\n`;
  return text;
}

test("a fleet, from its exporters", async (t) => {
  const slice = (id: number, pod: string) =>
    `{Hostname="mig",gpu="0",UUID="GPU-mig",GPU_I_ID="${id}",namespace="lab",pod="${pod}"}`;
  const slices = [
    `DCGM_FI_PROF_GR_ENGINE_ACTIVE${slice(1, "busy")} 0.9\nDCGM_FI_DEV_GPU_TEMP${slice(1, "busy")} 60\n`,
    `DCGM_FI_PROF_GR_ENGINE_ACTIVE${slice(2, "idle")} 0\nDCGM_FI_DEV_GPU_TEMP${slice(2, "idle")} 60\n`,
  ];
  await server.importText(slices.join("") + cards("plain", [97, 97, 0]), "fleet");
  const refresh = { refresh: "1s" };
  await withPage(at("/jobs", "fleet", refresh), async (page) => {
    await t.test("cards that work are in use, though no job is named", async () => {
      await sees(stat(page, "Cards in use"), "9 of 10");
      await page.getByRole("link", { name: "plain GPU 0 · 97% · in use" }).waitFor();
      await page.getByRole("link", { name: "plain GPU 2 · 0% · free" }).waitFor();
    });

    await t.test("a MIG card shows both of its holders", async () => {
      await page.getByRole("link", { name: /^mig GPU 0 .* · 0% · idle$/ }).waitFor();
      await page.getByRole("link", { name: /^mig GPU 0 .* · 90% · busy$/ }).click();
      await rowsAre(page, "Holders", [/^busy .* 90%/, /^idle .* 0%/]);
    });

    await t.test("a job without pods has a row for each node", async () => {
      await page.goto(at("/jobs/job", "fleet", { training_job: "bert", ...refresh }));
      await rowsAre(page, "Nodes", [/^a 2 0 80%/, /^b 4 0 20%/]);
      await follow(page.getByRole("table", { name: "Nodes" }), "b");
      await page.getByRole("heading", { name: "b", exact: true }).waitFor();
      await sees(stat(page, "GPU use"), "20%");
      assert.equal(await page.locator(".heat-cell").count(), 4);
    });

    await t.test("the cards of an exporter that is down are missing", async () => {
      await page.getByRole("navigation", { name: "Breadcrumbs" }).getByText("bert").click();
      await sees(stat(page, "Health"), "100%");
      secondNodeIsDown = true;
      await sees(stat(page, "Health"), "33.3%");
      await eventually(async () =>
        assert.equal(await page.getByRole("link", { name: /^b GPU .* Missing/ }).count(), 4),
      );
    });
  });
});

test("things of one name", async (t) => {
  const series = (place: string, node: string, use: number) => {
    const job = `training_job="train"${place}`;
    return `job:gpus_allocated{${job}} 1
job:gpu_utilization_percent{${job}} ${use}
pod:gpus_allocated{${job},pod="worker",node="${node}"} 1
card:gpu_utilization_percent{${job},pod="worker",node="${node}",gpu="0"} ${use}
model:requests_per_second{model_name="chat"${place}} ${use}
`;
  };
  await server.importText(
    series(',namespace="red"', "n1", 11) +
      series(',namespace="blue"', "n2", 22) +
      series("", "n3", 33) +
      'ALERTS{alertname="TrainingStraggler",alertstate="firing",training_job="train",namespace="red",pod="worker"} 1\n',
    "twins",
  );
  const about = { training_job: "train", pod: "worker", model_name: "chat" };
  const alerts = ["red", "blue"].map((namespace) => ({
    labels: { alertname: `Trouble-${namespace}`, namespace, ...about },
  }));
  const headers = { "X-Scope-OrgID": "twins", "Content-Type": "application/json" };
  await fetch(`${server.url}/api/v2/alerts`, {
    method: "POST",
    headers,
    body: JSON.stringify(alerts),
  });

  await withPage(at("/jobs", "twins"), async (page) => {
    const hasOnlyAlertOf = async (namespace: string) => {
      await sees(region(page, "Firing now"), `Trouble-${namespace}`);
      assert.equal(await page.locator(".alert-line").count(), 1);
    };

    await t.test("each job and pod has its own cards and alerts", async () => {
      await follow(page, "train (red)");
      await sees(stat(page, "GPU use"), "11%");
      await hasOnlyAlertOf("red");
      assert.match(
        (await page.locator(".heat-cell").getAttribute("aria-label")) ?? "",
        /^n1 .* Straggler/,
      );
      await follow(page, "worker");
      await page.getByRole("heading", { name: "worker" }).waitFor();
      await hasOnlyAlertOf("red");

      await page.goto(at("/jobs/job", "twins", { training_job: "train" }));
      await follow(region(page, "Which job?"), "train (no namespace)");
      await sees(stat(page, "GPU use"), "33%");
      assert.equal(
        await page.locator(".heat-cell").getAttribute("aria-label"),
        "n3 GPU 0 · 33% · train",
      );
    });

    await t.test("each model has its own line and alerts", async () => {
      await page.goto(at("/inference", "twins"));
      await page.getByRole("img", { name: "Requests: 3 series" }).waitFor();
      assert.deepEqual(await page.locator(".legend button").allInnerTexts(), [
        "chat (blue)",
        "chat (no namespace)",
        "chat (red)",
      ]);
      await follow(page, "chat (blue)");
      await sees(stat(page, "Requests"), "22/s");
      await hasOnlyAlertOf("blue");
    });

    await t.test("a line shown alone stays so when enlarged, and Back closes that", async () => {
      await page.goBack();
      await press(page, "chat (red)");
      await press(page, "Enlarge");
      await page.reload();
      await page
        .getByRole("dialog")
        .getByRole("button", { name: "chat (red)", pressed: true })
        .waitFor();
      await page.goBack();
      await page.getByRole("dialog").waitFor({ state: "detached" });
      await page.getByRole("heading", { name: "Inference" }).waitFor();
    });

    const nothingHasEnded = async (params: Record<string, string>) => {
      await page.goto(at("/jobs", "twins", params));
      await rowsAre(page, "Jobs", [/^train .* 33%/, /^train .* 22%/, /^train .* 11%/]);
      await page.goto(at("/inference", "twins", params));
      await rowsAre(page, "Models", [/33\/s/, /22\/s/, /11\/s/]);
    };
    await t.test("a range that ends in the future shows today's state", () =>
      nothingHasEnded({ from: String(Date.now() - DAY), to: String(Date.now() + DAY) }),
    );
    await t.test("a browser's clock may be fast or slow", async () => {
      for (const minutes of [6, -6]) {
        await page.clock.setSystemTime(Date.now() + minutes * MINUTE);
        await page.reload();
        await nothingHasEnded({});
      }
    });
  });
});

test("charts and Explore", async (t) => {
  const isHot = (ago: number) => ago > 3 * DAY && ago <= 3 * DAY + 15 * MINUTE;
  const card = 'card:temperature_celsius{node="n",gpu="0"}';
  await server.importText(
    history(card, 3 * DAY + 300 * MINUTE, 3 * DAY - 300 * MINUTE, MINUTE, (ago) =>
      isHot(ago) ? 97 : 60,
    ) +
      history(
        'job:gpus_allocated{training_job="brief"}',
        2 * DAY + 10 * MINUTE,
        2 * DAY,
        30_000,
        () => 8,
      ) +
      history(
        'job:gpu_utilization_percent{training_job="brief"}',
        2 * DAY + 10 * MINUTE,
        2 * DAY,
        30_000,
        () => 90,
      ) +
      history(
        'model:output_tokens_per_second{model_name="new"}',
        2 * MINUTE,
        0,
        30_000,
        (ago) => 1000 - ago / 150,
      ) +
      history(
        'model:output_tokens_per_second{model_name="old"}',
        120 * MINUTE,
        0,
        MINUTE,
        () => 2000,
      ) +
      "# TYPE DCGM_FI_PROF_PCIE_RX_BYTES counter\nDCGM_FI_PROF_PCIE_RX_BYTES 2048\n" +
      'fan_watts{fan="a"} 10\nfan_watts{fan="b"} 20\n',
    "week",
  );
  await withPage(at("/jobs", "week", { range: "7d" }), async (page) => {
    await t.test("a ten-minute job shows in a week", async () => {
      await follow(page, "brief");
      await page.getByRole("heading", { name: "brief" }).waitFor();
      await page.getByRole("img", { name: "GPU use: 1 series" }).waitFor();
    });

    await t.test("a week's chart has a quarter of an hour's peak, for any query", async () => {
      // One chart in a row, so that each step has a pixel of its own to point at.
      await page.setViewportSize({ width: 700, height: 900 });
      await page.goto(at("/jobs/card", "week", { node: "n", gpu: "0", range: "7d" }));
      const over = region(page, "Temperature").locator(".u-over");
      await over.scrollIntoViewIfNeeded();
      const box = await over.boundingBox();
      assert.ok(box && box.width > 7 * 48, `${box?.width} pixels`);
      let moves = 0;
      await eventually(async () => {
        await page.mouse.move(box.x + (box.width * 4) / 7 + (moves++ % 17) - 8, box.y + 20);
        assert.match(await page.locator(".tooltip").innerText(), /60 °C – 97 °C/);
      });
      await page.setViewportSize({ width: 1440, height: 900 });
      await page.goto(at("/explore", "week", { expr: `200 - max(${card})`, range: "7d" }));
      assert.match(await csvOf(page), /,lowest,103\r\n.*,highest,140\r\n/);
    });

    await t.test("a slow chart's refresh asks only for its newest steps", async () => {
      const starts: number[] = [];
      await page.route("**/query_range", async (route) => {
        const form = new URLSearchParams(route.request().postData() ?? "");
        if (form.get("query") === card && starts.push(Number(form.get("start")) * 1000) === 1)
          await sleep(250);
        await route.continue();
      });
      await page.goto(at("/explore", "week", { expr: card, range: "7d", refresh: "1s" }));
      await eventually(() => assert.ok(starts.length > 9));
      assert.equal(starts.filter((start) => start < Date.now() - DAY).length, 1);
      assert.match(await csvOf(page), /,highest,.*,97\r\n/);
      await page.unrouteAll({ behavior: "wait" });
    });

    await t.test("a new model's rates come with a note", async () => {
      await page.goto(at("/inference", "week"));
      await sees(page, /First seen: new at [^,]*\. Rates are means/);
    });

    await t.test("the catalogue takes no rate of a rate, and links keep the range", async () => {
      await page.goto(at("/explore", "week", { expr: "fan_watts", range: "3h" }));
      await follow(page, "Metrics");
      await follow(page, "Query");
      assert.deepEqual([paramOf(page, "expr"), paramOf(page, "range")], ["fan_watts", "3h"]);
      await follow(page, "Metrics");
      await follow(page, "DCGM_FI_PROF_PCIE_RX_BYTES");
      await press(page, "Table");
      await rowsAre(page, "Result", [/2048 2 KiB\/s$/]);
      await follow(page, "Jobs");
      await follow(page, "GPU-hours");
      await page.getByRole("button", { name: "Last 3h" }).waitFor();
    });

    await t.test("two queries are told apart, and the CSV has what is shown", async () => {
      await page.goto(
        `${at("/explore", "week", { expr: "min(fan_watts)", view: "table" })}&expr=max(fan_watts)`,
      );
      await rowsAre(page, "Result", [/^min\(fan_watts\) 10/, /^max\(fan_watts\) 20/]);
      assert.match(await csvOf(page), /,min\(fan_watts\),10\r\n.*,max\(fan_watts\),20\r\n$/);
      await press(page, "Graph");
      await press(page, "query=2");
      const csv = await csvOf(page);
      assert.ok(csv.includes("max(fan_watts),20") && !csv.includes("min("), csv);
    });

    await t.test("Tab takes a completion", async () => {
      await page.goto(at("/explore", "week"));
      const editor = page.getByRole("textbox", { name: "Query", exact: true });
      await editor.fill("");
      await editor.pressSequentially("fan_wa");
      await page.getByRole("option", { name: "fan_watts" }).waitFor();
      await editor.press("Tab");
      await eventually(async () => assert.equal(await editor.innerText(), "fan_watts"));
    });

    await t.test("the range dialog takes a zoom within one minute", async () => {
      const from = Date.UTC(2026, 0, 5, 9, 30, 10);
      await page.goto(at("/explore", "week", { from: String(from), to: String(from + 20_000) }));
      await page.getByRole("button", { name: /09:30:10 – .*09:30:30/ }).click();
      await page.getByLabel("To", { exact: true }).fill("2026-01-05T09:30:45");
      await press(page, "Apply");
      assert.equal(paramOf(page, "to"), String(from + 35_000));
    });
  });
});

test("Inference keeps its last column on a phone", async () => {
  const model = '{model_name="example-org/A-Rather-Long-Model-Name-70B-Instruct_with_adapters"}';
  await server.importText(
    `model:requests_per_second${model} 1234\nmodel:error_percent${model} 12.5\nmodel:latency_p95_seconds${model} 0.456\n`,
    "phone",
  );
  const look = async (page: Page) => {
    const box = await page.getByRole("cell", { name: "456 ms" }).boundingBox();
    assert.ok(box && box.x + box.width <= 390, JSON.stringify(box));
  };
  await withPage(at("/inference", "phone"), look, { phone: true });
});
