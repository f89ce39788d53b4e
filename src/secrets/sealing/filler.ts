import type { Rewriter } from './rewriter.js';
import { bytesOf, escapeMarkup, type Pair } from './spellings.js';

/** How a value is written in each part of a request. */
const ESCAPES = {
  plain: (value: string) => value,
  path: (value: string) => encodeURIComponent(value).replaceAll('%3A', ':'),
  form: encodeURIComponent,
  json: (value: string) => JSON.stringify(value).slice(1, -1),
  xml: (value: string) => escapeMarkup(value),
};
const BASIC = /^(basic +)([A-Za-z\d+/]+=*)$/i;

/** Puts values in the place of their placeholders, in one request. */
export class Filler<Secret extends Pair> {
  /** Those whose placeholder it has met. */
  readonly used = new Set<Secret>();
  readonly #secrets: readonly Secret[];

  constructor(secrets: readonly Secret[]) {
    this.#secrets = secrets;
  }

  target(url: string): string {
    const query = url.includes('?') ? url.indexOf('?') : url.length;
    return this.#fill(url.slice(0, query), 'path') + this.#fill(url.slice(query), 'form');
  }

  header(text: string): string {
    const [, scheme, encoded] = BASIC.exec(text) ?? [];
    if (encoded) {
      const credentials = Buffer.from(encoded, 'base64').toString('latin1');
      const filled = this.#fill(credentials, 'plain');
      if (filled !== credentials) return scheme + Buffer.from(filled, 'latin1').toString('base64');
    }
    return this.#fill(text, 'plain');
  }

  body(contentType = ''): Rewriter & { keepsLength: boolean } {
    const type = /(?:json|xml|x-www-form-urlencoded)(?= *(?:;|$))/.exec(contentType.toLowerCase())?.[0];
    const part = type === 'json' || type === 'xml' ? type : type ? 'form' : 'plain';
    return {
      keepsLength: this.#secrets.every(({ value }) => ESCAPES[part](value) === value),
      rewrite: (text) => this.#fill(text, part),
      settled: (text) => this.#settled(text),
    };
  }

  #fill(text: string, part: keyof typeof ESCAPES): string {
    let filled = text;
    for (const secret of this.#secrets) {
      if (!filled.includes(secret.placeholder)) continue;
      this.used.add(secret);
      filled = filled.split(secret.placeholder).join(bytesOf(ESCAPES[part](secret.value)));
    }
    return filled;
  }

  #settled(text: string): number {
    let whole = 0;
    for (const { placeholder } of this.#secrets) {
      const at = text.lastIndexOf(placeholder);
      if (at >= 0) whole = Math.max(whole, at + placeholder.length);
    }
    let end = text.length;
    for (const { placeholder } of this.#secrets)
      for (let at = Math.max(text.length - placeholder.length + 1, whole); at < end; at++)
        if (text[at] === placeholder[0] && placeholder.startsWith(text.slice(at))) end = at;
    return end;
  }
}
