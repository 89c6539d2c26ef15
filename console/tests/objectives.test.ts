import assert from "node:assert/strict";
import { test } from "node:test";
import { startServer, withPage } from "./rig";

test("an objective is made in the form, shows its budget, and is edited and deleted", async () => {
  const server = await startServer({
    config: "global: {evaluation_interval: 1s, rule_query_offset: 0s}",
  });
  // One request in 200 fails, from four minutes ago to a minute ahead.
  const now = Date.now();
  const lines = Array.from({ length: 6 }, (_, minute) => {
    const time = now + (minute - 4) * 60_000;
    return `asked_total{service="<b>shop", code="200"} ${1000 + 199 * minute} ${time}
asked_total{service="<b>shop", code="500"} ${1000 + minute} ${time}\n`;
  });
  await server.importText(lines.join(""));
  await withPage(`${server.url}/#/objectives`, async (page) => {
    await page.getByText("No objectives at this time").waitFor();
    await page.getByRole("link", { name: "New objective" }).click();
    await page.getByLabel("Name", { exact: true }).fill("checkout");
    await page
      .getByRole("textbox", { name: "Good events", exact: true })
      .fill('asked_total{code="200"}');
    await page.getByRole("textbox", { name: "All events" }).fill("asked_total");
    await page.getByLabel("One budget for each").fill("service");
    await page.getByLabel("Good events, in per cent").fill("0.99");
    await page.getByRole("button", { name: "Save the objective" }).click();
    await page.getByText(/must lie between 1 and 100/).waitFor();
    await page.getByLabel("Good events, in per cent").fill("99");
    await page.getByRole("button", { name: "Save the objective" }).click();

    const row = page.getByRole("row", { name: /checkout.*<b>shop/ });
    await row.waitFor();
    assert.match(await row.innerText(), /99% in 30d\s+99\.5%\s+50%\s+0\.5×/);
    await row.getByRole("link", { name: "checkout" }).click();
    await page.getByText("the target is 99%").waitFor();

    await page.getByRole("link", { name: "Edit" }).click();
    assert.equal(await page.getByLabel("One budget for each").inputValue(), "service");
    await page.getByRole("button", { name: "Delete" }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
    await page.getByText("Deleted checkout").waitFor();
    const { rules } = await server.rpc<{ rules: unknown[] }>("AlertService/ListRules");
    assert.deepEqual(rules, []);
  });
});
