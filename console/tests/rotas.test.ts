// The pages of rotas, in a browser and on the real binary.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Definition } from "../src/oncall/api";
import { startServer, withPage } from "./rig";

const server = await startServer({
  config: `
contacts:
  - {name: primary, webhook: "http://127.0.0.1:1/"}
  - {name: secondary, webhook: "http://127.0.0.1:1/"}
rotas:
  - {name: filed, layers: [{contacts: [primary], start: 2020-01-06}]}
`,
});

test("a rota from a file takes an override, which can be undone, and gives a calendar", () =>
  withPage(
    `${server.url}/#/rotas/show?name=filed`,
    async (page) => {
      const now = page.getByRole("group", { name: "On call now" });
      await now.getByText("primary").waitFor();
      await page.getByRole("button", { name: "Override" }).first().click();
      await page.getByLabel("Who is on call").selectOption("secondary");
      await page.getByRole("button", { name: "Add the override" }).click();
      await now.getByText("secondary").waitFor();
      await page.getByRole("group", { name: "On call next" }).getByText("primary").waitFor();
      await page.getByRole("button", { name: "Undo" }).click();
      await now.getByText("primary").waitFor();

      await page.getByRole("button", { name: "Calendar" }).click();
      const url = await page.getByRole("dialog").locator("pre").innerText();
      assert.match(await (await fetch(url)).text(), /SUMMARY:primary on call: filed/);
    },
    { phone: true, zone: "Asia/Kolkata" },
  ));

test("a new rota's hours follow its zone, and its gaps are shown", () =>
  withPage(`${server.url}/#/rotas/edit`, async (page) => {
    await page.getByLabel("Name", { exact: true }).fill("days");
    await page.getByLabel("Time zone").selectOption("Asia/Tokyo");
    await page.getByLabel("Add a contact").selectOption("primary");
    await page.getByLabel("Add a contact").selectOption("secondary");
    await page.getByRole("button", { name: "Move secondary up" }).click();
    await page.getByLabel("The first turn starts").fill("2020-01-06T08:30");
    await page.getByText("Only in some hours").click();
    await page.getByRole("button", { name: "Working hours" }).click();
    await page.getByRole("button", { name: "Save the rota" }).click();
    await page.getByText(/No one is on call from/).waitFor();

    const { rota } = await server.rpc<Definition<"rota">>("DefinitionService/Get", {
      kind: "rota",
      name: "days",
    });
    assert.equal(rota.zone, "Asia/Tokyo");
    assert.deepEqual(rota.layers, [
      {
        contacts: ["secondary", "primary"],
        turn: "1w",
        start: "2020-01-06 08:30",
        hours: [{ days: ["mon-fri"], hours: "09:00-17:00" }],
      },
    ]);
    await page.getByRole("link", { name: "Overview" }).click();
    await page
      .getByRole("region", { name: "On call" })
      .getByText(/No one/)
      .waitFor();
  }));
