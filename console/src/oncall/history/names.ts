// Names for the ids that history and links carry.

/** A rule's id is "group/name/hash". Anything else is a name already. */
export const ruleName = (id: string): string =>
  /\/([^/]+)\/[0-9a-f]{8}(?:\W\d+)?$/.exec(id)?.[1] ?? id;

/** Of a destination's id, "contact/workspace/name/channel/…". */
export function destinationOf(id: string): { contact: string; channel: string } | undefined {
  const [, contact, channel] = /^(?:contact\/[^/]+|receiver)\/([^/]+)\/([^/]+)/.exec(id) ?? [];
  if (contact === undefined || channel === undefined) return undefined;
  return { contact: contact.replaceAll("%2F", "/").replaceAll("%25", "%"), channel };
}
