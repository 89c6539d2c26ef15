// The way back from a change of a definition.
import type { Save } from "../api/saving";
import type { DefinitionHead } from "./api";

const bodyOf = (definition: DefinitionHead): unknown =>
  Reflect.get(definition, definition.kind) as unknown;

const secretsOf = (definition: DefinitionHead | undefined): string[] =>
  (definition && JSON.stringify(bodyOf(definition)).match(/"<secret(:[\w.]+)?>"/g)) ?? [];

/** Whether the change made the server forget a secret, which no one can then put back. */
export function losesSecrets(before?: DefinitionHead, after?: DefinitionHead): boolean {
  return secretsOf(before).some((secret) => !secretsOf(after).includes(secret));
}

/**
 * Both are as the server gave them, with their bodies; one is missing for a creation or a deletion.
 * The undo is refused if someone has changed the definition since. `then` follows it.
 */
export function undoOf(
  before: DefinitionHead | undefined,
  after: DefinitionHead | undefined,
  then?: () => void,
): Save | undefined {
  const either = before ?? after;
  if (!either || losesSecrets(before, after)) return undefined;
  const { kind, name } = either;
  const method = !before ? "Delete" : after ? "Update" : "Create";
  const request = before ? { [kind]: bodyOf(before) } : { kind, name };
  return async (saving) => {
    await saving.write(`DefinitionService/${method}`, { ...request, version: after?.version });
    then?.();
  };
}
