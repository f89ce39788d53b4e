import { type Hole, parseText } from '../../../schema/expressions/expression.js';

export interface SplitUrl {
  base: string;
  /** Fixed text, `${…}`, and the `{name}` of path parameters. */
  segments: (string | Hole | { name: string })[][];
  search: string;
}

/** Cuts a written URL where its path starts. Throws an error that says what is wrong with it. */
export function splitUrl(url: string): SplitUrl {
  const split: SplitUrl = { base: '', segments: [], search: '' };
  let inQuery = false;
  for (const piece of parseText(url)) {
    if (typeof piece !== 'string') {
      if (inQuery) throw new Error('An expression cannot stand after the "?" of the URL. Put it under "query".');
      if (split.segments.length === 0) split.base += `\${${piece.source}}`;
      else split.segments.at(-1)?.push(piece);
      continue;
    }
    for (const [token, name] of piece.matchAll(/:\/\/|[/?#]|\{([^{}/]+)\}|[^/?#{:]+|[{:]/g)) {
      if (token === '#') throw new Error('What follows "#" in a URL is never sent. Remove it, or write %23.');
      if (inQuery) split.search += encodeFixed(token);
      else if (token === '?') inQuery = true;
      else if (token === '/') split.segments.push([]);
      else if (split.segments.length === 0) split.base += token;
      else split.segments.at(-1)?.push(name === undefined ? encodeFixed(token) : { name });
    }
  }
  return split;
}

/** Says what is wrong without repeating the text, which may hold a password. */
export function parseBase(text: string): URL | string {
  if (!/^\s*https?:\/\/[^/]/i.test(text) || !URL.parse(text))
    return 'is not a URL that starts with https:// or http://';
  const url = new URL(text);
  if (/[{}]/.test(url.host)) return 'has a placeholder in its host';
  return url.username || url.password ? 'holds a user or password, which belong in a secret' : url;
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === 'https:' ? 443 : 80));
}

/** What the author has encoded already stays as it is. */
function encodeFixed(text: string): string {
  return text.replace(/[^\w\-.~!$&'()*+,;=:@%/?[\]]+/g, encodeURIComponent);
}
