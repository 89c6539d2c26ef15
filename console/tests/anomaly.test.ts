// An anomaly rule in a browser, on the real binary. All data here is made up.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { AlertList, RuleStatus } from "../src/oncall/api";
import { field, follow, press, sees, workspaceOf } from "./helpers";
import { eventually, startServer } from "./rig";

const server = await startServer({
  args: ["--rules.grace=0s"],
  config: "global: {rule_query_offset: 0s}",
});

test("the form makes an anomaly rule, whose pages show the band", async () => {
  const shop = workspaceOf(server, "shop");
  const now = Date.now();
  const orders = (region: string, value: number, agoMs: number) =>
    `orders{region="${region}"} ${value} ${now - agoMs}\n`;
  const past = Array.from({ length: 576 }, (_, i) =>
    orders("east", 98 + (i % 5), (i + 1) * 300_000),
  );
  await server.importText(
    past.join("") + orders("east", 150, 60_000) + orders("new", 7, 60_000),
    "shop",
  );
  const place = "150, 47.7 above the expected 97.7 to 102.3";

  await shop.open("/rules/new?backtest=1h", async (page) => {
    await field(page, "Name").fill("OddOrders");
    await press(page, "Anomaly");
    await field(page, "Metric").fill("orders");
    await field(page, "Statistic").selectOption("last");
    await field(page, "Over").fill("10m");
    await field(page, "When it is").selectOption("above");
    await field(page, "Level").selectOption("critical");
    await field(page, "Check every").fill("5s");
    await sees(page, "1 series still had too little history");
    await press(page, "Save the rule");
    await page.getByRole("heading", { name: "OddOrders" }).waitFor();
    await sees(page, `The last value shown is ${place}.`);
    await page.getByLabel("Series", { exact: true }).selectOption({ index: 1 });
    await sees(page, "It is still learning: a series gets its band");

    await follow(page, "Edit");
    assert.equal(await field(page, "When it is").inputValue(), "above");
  });

  const { rules } = await shop.rpc<{ rules: RuleStatus[] }>("AlertService/ListRules", {
    with_definitions: true,
  });
  assert.deepEqual(rules[0]?.definition?.anomaly, { direction: "above" });
  await eventually(async () => {
    const { alerts } = await shop.rpc<AlertList>("AlertService/ListAlerts");
    assert.equal(alerts[0]?.labels.severity, "critical");
  });
  await shop.open("/alerts", async (page) => {
    await follow(page, "OddOrders");
    await sees(page, `The last value shown is ${place}.`);
  });
});
