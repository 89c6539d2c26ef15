// The Cluster page: of a real single node, and of a made-up cluster.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startServer, withPage } from "./rig";

const server = await startServer();

const node = (name: string, more: object) => ({
  name,
  live: true,
  partitions: 2,
  address: `${name}:9481`,
  version: "0.2.0",
  active_series: "120000",
  disk_bytes: "3221225472",
  ...more,
});
const owner = (node: string, state = "serving", lag = "0") => ({ node, state, lag });

const TROUBLED = {
  clustered: true,
  node: "a",
  nodes: [node("a", {}), node("b", { leader: true }), node("c", { live: false, address: "" })],
  partitions: [
    [owner("a"), owner("b", "serving", "3")],
    [owner("b"), owner("c", "down")],
    [owner("c", "down"), owner("a", "filling", "420")],
  ].map((owners, number) => ({ number, owners, log_bytes: "1048576" })),
  problems: ["Partition 2 has no owner that serves it."],
};

test("a single node says that it is one", async () => {
  await withPage(`${server.url}/#/cluster`, (page) =>
    page.getByText("This server is a single node").waitFor(),
  );
});

test("a cluster shows its leader, owners, lag and troubles, and can lose a node", async () => {
  await withPage(`${server.url}/#/targets`, async (page) => {
    await page.route("**/tocsin.v1.ClusterService/*", (route) => route.fulfill({ json: TROUBLED }));
    await page.getByRole("link", { name: "Cluster" }).click();
    await page.getByText("Partition 2 has no owner").waitFor();
    assert.deepEqual(await page.locator(".stat-value").allInnerTexts(), [
      "2 of 3",
      "b",
      "2 of 3",
      "420",
    ]);

    await page.getByText("the log holds 1 MiB").waitFor();

    const rows = (name: string) => page.getByRole("table", { name }).locator("tbody tr");
    const texts = async (name: string) =>
      (await rows(name).allInnerTexts()).map((text) => text.trim().replace(/\s+/g, " "));
    assert.deepEqual(await texts("Partitions"), [
      "0 a b 3",
      "1 b c · down 0",
      "2 c · down a · filling 420",
    ]);
    assert.match((await texts("Nodes")).join("\n"), /^b leader b:9481 .* 3 GiB.*\nc down .* – –/m);

    await rows("Nodes").last().getByRole("button", { name: "Remove" }).click();
    const asked = page.waitForRequest("**/*/RemoveNode");
    await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
    assert.deepEqual((await asked).postDataJSON(), { name: "c" });
  });
});
