// Histograms and exemplars in Explore. All data is made up.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { fromClassicBuckets, type Bucket } from "../src/api/histogram";
import { heatGrid, heightOf } from "../src/chart/heat-grid";
import { startServer, withPage } from "./rig";

const seriesOf = (...buckets: Bucket[]) => ({
  labels: {},
  values: [{ count: 0, sum: 0, buckets }],
});

test("a heat map adds up histograms with different buckets", () => {
  const grid = heatGrid(
    [
      seriesOf({ lower: 1, upper: 4, count: 6 }),
      seriesOf({ lower: 1, upper: 2, count: 1 }, { lower: 4, upper: Infinity, count: 2 }),
    ],
    1,
  );
  assert.deepEqual(grid.edges, [1, 2, 4, Infinity]);
  assert.deepEqual([...(grid.columns[0] ?? [])].map(Math.round), [4, 3, 2]);
  assert.equal(heightOf(grid, 2), grid.heights[1]);
  assert.ok(heightOf(grid, 1e9) < 1);
  assert.equal(heatGrid([seriesOf()], 1).most, 0);
});

test("classic buckets are made to count only their own observations", () => {
  const bucket = (le: string, count: number) => ({ labels: { le }, values: [count, null] });
  const [only] = fromClassicBuckets([bucket("+Inf", 5), bucket("1", 3), bucket("2", 3)]);
  assert.deepEqual(only?.values[0]?.buckets, [
    { lower: -Infinity, upper: 1, count: 3 },
    { lower: 2, upper: Infinity, count: 2 },
  ]);
  assert.equal(only.values[1], null);
});

test("Explore shows native histograms, and exemplars lead to their traces", async () => {
  const server = await startServer({ config: "trace_url: https://traces.example.org/${trace_id}" });
  const times = [120, 90, 60, 30].map((seconds) => Date.now() - seconds * 1000);
  const histograms = times.map((time_ms, i) => ({
    time_ms,
    count: 3 * (i + 1),
    sum: 4 * (i + 1),
    positive_spans: [{ length: 2 }],
    positive_counts: [i + 1, 2 * (i + 1)],
  }));
  const exemplars = [
    { labels: { trace_id: "<b>quick" }, time_ms: times[0], value: 0.6 },
    { labels: { trace_id: "slow" }, time_ms: times[2], value: 1.9 },
  ];
  await server.rpc("WriteService/Write", {
    series: [
      { labels: { __name__: "wait_seconds", pod: "a" }, histograms, exemplars },
      { labels: { __name__: "wait_seconds", pod: "b" }, times_ms: [times[3]], values: [7] },
    ],
  });

  await withPage(`${server.url}/#/explore?expr=wait_seconds&range=5m`, async (page) => {
    await page.getByRole("img", { name: "Result: heat map of 1 histogram" }).waitFor();
    await page.getByRole("img", { name: "Result: 1 series" }).waitFor();
    const trace = page.getByRole("link", { name: "Open the trace" });
    assert.equal(await trace.getAttribute("href"), "https://traces.example.org/slow");
    await page.getByRole("button", { name: "Exemplar: 600 ms" }).click();
    await page.getByRole("group", { name: "Chosen exemplar" }).getByText("<b>quick").waitFor();
    assert.equal(await trace.getAttribute("href"), "https://traces.example.org/%3Cb%3Equick");

    await page.getByRole("button", { name: "Table" }).click();
    await page.getByText("count 12, sum 16, 2 buckets").click();
    await page.getByText("500 ms to 1 s").waitFor();
    const [saved] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: "CSV" }).click(),
    ]);
    assert.match(await readFile(await saved.path(), "utf8"), /bucket 1 to 2,.*8\r\n/);

    await page.route("**/api/v1/query_range", (route) => route.fulfill({ body: " ".repeat(65e6) }));
    await page.getByRole("button", { name: "Graph" }).click();
    await page.getByRole("alert").getByText("The result is over 64 MB").waitFor();
  });
});

test("a week's heat map shows what happened between two steps", async () => {
  const server = await startServer();
  // Steps are half an hour long. Only the middle of one has anything over 1.
  const start = (Math.floor(Date.now() / 3_600_000) - 3) * 3_600_000;
  const lines = [0, 10, 30].flatMap((minute) => {
    const time = start + minute * 60_000;
    return [`waits{le="1"} 1 ${time}\n`, `waits{le="+Inf"} ${minute === 10 ? 7 : 1} ${time}\n`];
  });
  await server.importText(lines.join(""));
  await withPage(`${server.url}/#/explore?expr=waits&range=7d&view=heat`, async (page) => {
    await page.getByRole("img", { name: "Result: heat map of 1 histogram" }).waitFor();
    const [saved] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: "CSV" }).click(),
    ]);
    const rows = (await readFile(await saved.path(), "utf8")).split("\r\n");
    assert.ok(rows.some((row) => row.includes("+Inf") && Number(row.split(",").at(-1)) > 1));
  });
});
