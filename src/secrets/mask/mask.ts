import type { SkillError } from '../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { MARK } from '../../core/masked.js';
import { isContainer } from '../../schema/values.js';
import { MIN_LENGTH } from '../value.js';
import { findAcrossLines } from './find-escaped.js';
import { Finder } from './finder.js';
import { formsOf } from './forms.js';

/** Hides some secrets wherever they occur, in time that is linear in the text. */
export class Mask {
  readonly #finder: Finder;
  /** Some secret could be part of a number. Otherwise numbers need not be written out. */
  readonly #inNumbers: boolean;
  /** Escapes and line breaks only lengthen a form, so a shorter text holds none. Most keys and values are. */
  readonly #shortest: number;

  constructor(secrets: readonly string[]) {
    const forms = secrets.flatMap(formsOf);
    this.#finder = new Finder(forms);
    this.#shortest = Math.max(
      forms.reduce((least, { length }) => Math.min(least, length), Infinity),
      MIN_LENGTH,
    );
    this.#inNumbers = forms.some((form) => /^[\d.e+-]+$/.test(form));
  }

  get size(): number {
    return this.#finder.size;
  }

  text(text: string): string {
    if (text.length < this.#shortest) return text;
    let hidden = '';
    let from = 0;
    for (const [start, end] of findAcrossLines(this.#finder, this.#finder, text)) {
      hidden += text.slice(from, start) + MARK;
      from = end;
    }
    return hidden + text.slice(from);
  }

  /** Gives `value` itself when it holds no secret. */
  json(value: Json): Json {
    return this.#holdsSecret(value) ? this.#hide(value) : value;
  }

  /** Changes it in place, so that it keeps its class and flags. */
  error(error: SkillError): SkillError {
    const worded =
      error.code === 'INVALID_OUTPUT' || error.code === 'INVALID_INPUT' ? withoutShortenedQuotes(error) : error;
    const message = this.text(worded.message);
    const details = this.json(worded.details);
    if (message === error.message && details === error.details) return error;
    return Object.assign(error, { message, details, stack: `${error.name}: ${message}`, cause: undefined });
  }

  /** Most values hold none, and this tells so without copying them. */
  #holdsSecret(value: Json): boolean {
    if (typeof value === 'string') return this.text(value) !== value;
    if (typeof value === 'number') return this.#inNumbers && this.#holdsSecret(String(value));
    if (!isContainer(value)) return false;
    if (Array.isArray(value)) return value.some((item) => this.#holdsSecret(item));
    for (const key in value) if (this.#holdsSecret(key) || this.#holdsSecret(value[key] as Json)) return true;
    return false;
  }

  #hide(value: Json): Json {
    if (typeof value === 'string' || typeof value === 'number') {
      const text = String(value);
      const hidden = this.text(text);
      return hidden === text ? value : hidden;
    }
    if (!isContainer(value)) return value;
    if (!Array.isArray(value)) return this.#object(value);
    const items = value.map((item) => this.#hide(item));
    return items.every((item, index) => item === value[index]) ? value : items;
  }

  #object(object: JsonObject): JsonObject {
    const masked = new Map<string, Json>();
    let changed = false;
    let clashes = 1;
    for (const [key, value] of Object.entries(object)) {
      const hidden = this.text(key);
      const item = this.#hide(value);
      changed ||= hidden !== key || item !== value;
      let name = hidden;
      while (masked.has(name)) name = `${hidden} ${++clashes}`;
      masked.set(name, item);
    }
    return changed ? Object.fromEntries(masked) : object;
  }
}

/** Validation truncates the values and paths that it quotes, and a truncated secret cannot be found and masked. */
function withoutShortenedQuotes({ message, details }: SkillError): { message: string; details: JsonObject } {
  if (!Array.isArray(details.problems)) return { message, details };
  let reworded = message;
  const swap = (quoted: string, description: string): string => {
    reworded = reworded.replaceAll(quoted, description);
    return description;
  };
  const problems = details.problems.map((problem) => {
    if (!isObject(problem)) return problem;
    const { path, received } = problem as { path: string; received?: string };
    const length = /"… \((\d+ characters)\)$/.exec(received ?? '')?.[1];
    return {
      ...problem,
      ...(path.includes('…') && { path: swap(path, '(a field with a long name)') }),
      ...(received && length && { received: swap(received, `a string of ${length}`) }),
    };
  });
  return { message: reworded, details: { ...details, problems } };
}
