const MARKUP = /<((?:[@#!]|[a-z][a-z0-9+.-]*:)[^<>|]*)(?:\|([^<>]*))?>/gi;
const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>' };

/** What the person typed, from what Slack made of it. */
export function typedText(text: string): string {
  return text
    .replace(MARKUP, (_whole, target: string, label: string | undefined) => unwrap(target, label ?? ''))
    .replace(/&(?:amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);
}

function unwrap(target: string, label: string): string {
  const name = label.replace(/^[@#]/, '') || target.slice(1);
  if (target.startsWith('#')) return `#${name}`;
  if (target.startsWith('@') || target.startsWith('!')) return `@${name}`;
  // Slack makes links of bare hosts, mail addresses and phone numbers. Any other label may hide where its link leads.
  const linkedBySlack = target === `http://${label}` || target === `mailto:${label}` || target.startsWith('tel:');
  return linkedBySlack && label !== '' ? label : target;
}
