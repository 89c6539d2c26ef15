// The weekly report, in a browser and on the real binary.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { after, test } from "node:test";
import { eventually, startServer, withPage } from "./rig";

const hook = createServer((request, reply) => request.resume().on("end", () => reply.end()));
await new Promise<void>((listening) => hook.listen(0, "127.0.0.1", listening));
after(() => hook.close().closeAllConnections());
const url = `http://127.0.0.1:${(hook.address() as AddressInfo).port}`;

const server = await startServer({
  config: `
contacts: [{name: primary, zone: Asia/Tokyo, webhook: ["${url}/a", "${url}/b"]}]
contact_groups: [{name: team, contacts: [primary]}]
route: {receiver: team, group_wait: 0s}
`,
});

test("the report counts a person once for two channels, in their own zone", async () => {
  await fetch(`${server.url}/api/v2/alerts`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify([{ labels: { alertname: "<b>Loud</b>" } }]),
  });
  await eventually(async () => {
    const request = { kinds: ["delivered"] };
    const { events } = await server.rpc<{ events: unknown[] }>("AlertService/ListHistory", request);
    assert.equal(events.length, 2);
  });
  await withPage(`${server.url}/#/history`, async (page) => {
    await page.getByRole("link", { name: "Weekly report" }).click();
    const person = page.getByRole("row", { name: /primary Asia\/Tokyo/ });
    assert.equal(await person.getByRole("cell").nth(1).innerText(), "1");
    await page.getByRole("cell", { name: "<b>Loud</b>" }).waitFor();
    await page.getByText(/^From .*\d{4}.* to .*\d{4}/).waitFor();
    await page.getByRole("button", { name: "The week before" }).click();
    await page.getByText("no one was paged in this time").waitFor();
  });
});
