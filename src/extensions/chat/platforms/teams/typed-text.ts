import { decodeHTMLStrict } from 'entities/decode';

const MENTION = /<at\b[^<>]*>([^<>]*)<\/at>/g;
const LINK = /<a\s([^<>]*)>([^<>]*)<\/a>/g;
/** Only what Teams' editor writes, so that a `<word>` that came unescaped is kept. */
const LINE_TAG = /<\/?(?:p|div|br|li|ul|ol|pre|codeblock|blockquote|h[1-6]|hr|table|tr|td|th)(?:[\s/][^<>]*)?>/g;
const INLINE_TAG = /<\/?(?:a|at|span|b|strong|i|em|u|s|strike|code|tbody|thead|img|emoji|attachment)([\s/][^<>]*)?>/g;

/**
 * What the person typed, from the HTML that Teams made of it, and the name by which they mentioned the webhook. Teams
 * does not say which mention that is: it is the first that names a bot, or else the first of all.
 */
export function typedText(html: string, botNames: string[]): { text: string; botName: string | undefined } {
  const mentions = [...html.matchAll(MENTION)].map(({ index, 1: name = '' }) => ({ index, name: decoded(name) }));
  const bots = new Set(botNames.map((name) => name.trim()));
  const own = mentions.find(({ name }) => bots.has(name)) ?? mentions[0];
  const plain = html
    .replace(MENTION, (_whole, name: string, index: number) => (index === own?.index ? '' : `@${name}`))
    .replace(LINK, (_whole, attributes: string, label: string) => linkText(attribute(attributes, 'href'), label))
    .replace(LINE_TAG, '\n')
    .replace(INLINE_TAG, (_whole, attributes: string | undefined) => attribute(attributes ?? '', 'alt'));
  return { text: decoded(plain), botName: own?.name };
}

/** Teams makes links of bare hosts and mail addresses, and shows a pasted address by its page's title. */
function linkText(href: string, label: string): string {
  const bare = href.replace(/^(?:https?:\/\/|mailto:)/, '');
  return href === '' || bare === label || bare === `${label}/` ? label : href;
}

function attribute(attributes: string, name: string): string {
  return new RegExp(`(?:^|\\s)${name}="([^"]*)"`).exec(attributes)?.[1] ?? '';
}

function decoded(html: string): string {
  return decodeHTMLStrict(html).replaceAll('\u00a0', ' ').trim();
}
