// The page that the link in a notice opens, on a phone and without a token.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { eventually, startServer, withPage } from "./rig";

const notices: string[] = [];
const chat = createServer((request, response) => {
  void text(request).then((body) => {
    notices.push(body);
    response.end("ok");
  });
}).listen(0, "127.0.0.1");
await once(chat, "listening");
after(() => chat.close());

const server = await startServer({
  config: `
contacts: [{name: primary, slack: "http://127.0.0.1:${(chat.address() as AddressInfo).port}/"}]
contact_groups: [{name: team, contacts: [primary]}]
route: {receiver: team, group_by: [alertname], group_wait: 0s}
`,
});
const summary = "<img src=x onerror=alert(1)> Card 3 is at 95 degrees";
const alerts = ["CardHot", "FanStopped"].map((alertname) => ({
  labels: { alertname, gpu: "3", node: "a1", severity: "critical" },
  annotations: { summary },
}));
await fetch(`${server.url}/api/v2/alerts`, { method: "POST", body: JSON.stringify(alerts) });
await server.makeToken("root", "admin:*");

const linkOf = (name: string) =>
  eventually(() => {
    const [link] = /http\S+\/act#\w+/.exec(notices.find((each) => each.includes(name)) ?? "") ?? [];
    assert.ok(link);
    return link;
  });
const standings = async () =>
  (await server.rpc<{ alerts: { standing: string }[] }>("AlertService/ListAlerts")).alerts
    .map((alert) => alert.standing)
    .sort();

test("a link asks first, and a second one in the same tab is about its own alert", async () =>
  withPage(
    await linkOf("CardHot"),
    async (page) => {
      await page.getByText(summary).waitFor();
      assert.equal(page.url(), `${server.url}/act`);
      assert.deepEqual(await standings(), ["open", "open"]);
      await page.getByRole("button", { name: "Acknowledge" }).tap();
      await page.getByText("Acknowledged by primary (slack link)").waitFor();

      await page.goto(await linkOf("FanStopped"));
      await page.getByText("FanStopped").waitFor();
      await page.getByRole("button", { name: "Silence 4h" }).tap();
      await page.getByRole("heading", { name: "Silenced" }).waitFor();
      assert.deepEqual(await standings(), ["acknowledged", "silenced"]);
    },
    { phone: true },
  ));
