// Short ways to use a page and a workspace.
import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import type { Body, Kind } from "../src/oncall/api";
import { withPage, type PageOptions, type Server } from "./rig";

type Within = Page | Locator;
export const press = (within: Within, name: string) =>
  within.getByRole("button", { name, exact: true }).click();
export const follow = (within: Within, name: string) =>
  within.getByRole("link", { name, exact: true }).first().click();
export const field = (within: Within, label: string) => within.getByLabel(label, { exact: true });
export const sees = (within: Within, words: string | RegExp) =>
  within.getByText(words).locator("visible=true").first().waitFor();

export function workspaceOf(server: Server, workspace: string) {
  const rpc = <Answer>(method: string, body: object = {}) =>
    server.rpc<Answer>(method, body, workspace);
  const url = (path: string) =>
    `${server.url}/#${path}${path.includes("?") ? "&" : "?"}workspace=${workspace}`;
  return {
    rpc,
    url,
    create: (body: object) => rpc("DefinitionService/Create", body),
    get: async <K extends Kind>(kind: K, name = "") =>
      (await rpc<Record<K, Body<K>>>("DefinitionService/Get", { kind, name }))[kind],
    open: (path: string, use: (page: Page) => Promise<void>, options?: PageOptions) =>
      withPage(url(path), use, options),
    postAlerts: async (alerts: object[]) => {
      const headers = { "X-Scope-OrgID": workspace, "Content-Type": "application/json" };
      const init = { method: "POST", headers, body: JSON.stringify(alerts) };
      assert.ok((await fetch(`${server.url}/api/v2/alerts`, init)).ok);
    },
  };
}
