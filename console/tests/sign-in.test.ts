// Signing in with the company's account, in a browser and against a real provider.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { eventually, freePort, startServer, withPage } from "./rig";

const [address, own] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
const issuer = `http://${address}`;
const accounts = { primary: { email: "primary@example.org", groups: ["sre"] }, guest: {} };
const settings = { address, redirects: [`http://${own}/`], secret: "secret", accounts };
const provider = spawn("node", ["tests/e2e/sdk/oidc.js", JSON.stringify(settings)]);
after(() => provider.kill());
await once(provider.stdout, "data");

const server = await startServer({
  address: own,
  config: `oidc: {issuer: "${issuer}", client_id: tocsin, client_secret: secret, name: Example,
                  roles: [{group: sre, role: admin, workspace: "*"}]}`,
});

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const secretIn = (page: Page) => page.evaluate(() => localStorage.getItem("tocsin.token"));

async function signIn(page: Page, account: string): Promise<void> {
  await button(page, "Sign in with Example").click();
  await page.locator("[name=login]").fill(account);
  await page.locator("[name=password]").fill("any");
  await button(page, "Sign-in").click();
  await button(page, "Continue").click();
}

test("a link leads through the provider to its page, and signing out ends the session", async () => {
  const link = `${server.url}/#/tokens?workspace=lab`;
  const visit = async (page: Page) => {
    await signIn(page, "primary");
    await page.getByRole("row").filter({ hasText: "<primary@example.org>" }).waitFor();
    assert.equal(page.url(), link);
    await page.getByText("No tokens yet").waitFor();
    const name = page.locator(".account > span");
    assert.equal(await name.innerText(), "primary@example.org");
    assert.ok(await name.evaluate((span) => span.scrollWidth <= span.clientWidth));

    const headers = { Authorization: `Bearer ${await secretIn(page)}` };
    const status = async () => (await fetch(`${server.url}/api/v1/labels`, { headers })).status;
    assert.equal(await status(), 200);
    await button(page, "Sign out").click();
    await eventually(async () => assert.equal(await status(), 401));
  };
  await withPage(link, visit, { alsoAsks: issuer });
});

test("a refusal says why, and another's code is not taken", async () => {
  const visit = async (page: Page) => {
    await signIn(page, "guest");
    await page.getByText("guest has no role here").waitFor();
    await page.goto(`${server.url}/?code=another&state=theirs`);
    await page.getByText("did not begin in this tab").waitFor();
    assert.equal(page.url(), `${server.url}/`);
    assert.equal(await secretIn(page), null);
  };
  await withPage(server.url, visit, { phone: true, alsoAsks: issuer });
});
