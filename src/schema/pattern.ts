import { createRequire } from 'node:module';
import { createContext, Script } from 'node:vm';
import type { RE2JS } from 're2js';
import { clip } from './values.js';

const require = createRequire(import.meta.url);

/** Matching takes linear time, but on a text this long it still needs a timeout. */
const LONG_TEXT = 20_000;
const BACKTRACKING_MS = 250;
const TOTAL_MS = 1000;

// In RE2, `\s` is ASCII alone and `.` takes a carriage return; these are JavaScript's meanings.
const SPACE = String.raw`\t-\r \xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`;
const NOT_SPACE = String.raw`\x00-\x08\x0e-\x1f!-\x9f\xa1-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`;
const IN_CLASS = new Map([
  ['\\s', SPACE],
  ['\\S', NOT_SPACE],
  ['\\b', '\\x08'],
]);
const OUTSIDE_CLASS = new Map([
  ['\\s', `[${SPACE}]`],
  ['\\S', `[^${SPACE}]`],
  ['.', String.raw`[^\n\r\x{2028}\x{2029}]`],
  ['[^]', String.raw`[\x00-\x{10ffff}]`],
  ['[]', String.raw`[^\x00-\x{10ffff}]`],
]);
const TOKEN = /\\.|\[(?:\\.|[^\]\\])*\]|\(\?[=!]|./gsu;

export interface Pattern {
  test(text: string): boolean;
  /** Ajv tells patterns apart by this. */
  toString(): string;
  /** False where only a backtracking engine can run it. */
  readonly linear: boolean;
}

export class PatternTimeout extends Error {
  constructor(source: string) {
    super(`a text took too long to match against the pattern ${clip(source, 100)}`);
  }
}

/** The patterns of one schema, and the time that they may take over one value. */
export class Patterns {
  readonly #compiled = new Map<string, Pattern>();
  #timed: { script: Script; context: { match?: (() => boolean) | undefined } } | undefined;
  #spentMs = 0;

  /** Throws a `SyntaxError` for an invalid pattern. */
  get(source: string): Pattern {
    let pattern = this.#compiled.get(source);
    if (!pattern) this.#compiled.set(source, (pattern = this.#compile(source)));
    return pattern;
  }

  resetClock(): void {
    this.#spentMs = 0;
  }

  #compile(source: string): Pattern {
    const toString = (): string => `/${source}/`;
    const linear = compileLinear(source);
    if (!linear) {
      const native = compileNative(source);
      const test = (text: string): boolean =>
        this.#clocked(source, () => this.#within(BACKTRACKING_MS, source, () => native.test(text)));
      return { linear: false, toString, test };
    }
    const test = (text: string): boolean => {
      if (text.length < LONG_TEXT) return this.#clocked(source, () => linear(text));
      return this.#clocked(source, () => {
        try {
          // The native engine is some forty times as fast, unless it meets its worst case.
          return this.#within(BACKTRACKING_MS, source, () => compileNative(source).test(text));
        } catch {
          // A matcher that was interrupted may be corrupt, so it is not reused.
          const disposable = compileLinear(source) ?? linear;
          return this.#within(Math.max(Math.ceil(TOTAL_MS - BACKTRACKING_MS - this.#spentMs), 1), source, () =>
            disposable(text),
          );
        }
      });
    };
    return { linear: true, toString, test };
  }

  #clocked(source: string, match: () => boolean): boolean {
    if (this.#spentMs >= TOTAL_MS) throw new PatternTimeout(source);
    const start = performance.now();
    const matched = match();
    this.#spentMs += performance.now() - start;
    return matched;
  }

  /** A script's timeout is the one way to interrupt a regular expression. */
  #within(timeout: number, source: string, match: () => boolean): boolean {
    const { script, context } = (this.#timed ??= { script: new Script('match()'), context: createContext({}) });
    context.match = match;
    try {
      return script.runInContext(context, { timeout }) as boolean;
    } catch {
      throw new PatternTimeout(source);
    } finally {
      context.match = undefined;
    }
  }
}

/** RE2 has no lookahead, but `^(?=a)(?!b)c`, its usual form, is three patterns that each start at the start. */
function compileLinear(source: string): ((text: string) => boolean) | undefined {
  const engine = (require('re2js') as { RE2JS: typeof RE2JS }).RE2JS;
  const compile = (tokens: string[]): RE2JS => engine.compile(engine.translateRegExp(tokens.join('')));
  const tokens = [...(source.match(TOKEN) ?? [])].map(translate);
  try {
    const lookaheads: { wanted: boolean; pattern: RE2JS }[] = [];
    if (tokens[0] === '^' && indexAtTop(tokens, '|', 0) === -1) {
      while (tokens[1] === '(?=' || tokens[1] === '(?!') {
        const end = indexAtTop(tokens, ')', 2);
        if (end === -1 || /^[*+?{]/.test(tokens[end + 1] ?? '')) return undefined;
        const [opening, ...body] = tokens.splice(1, end);
        lookaheads.push({ wanted: opening === '(?=', pattern: compile(['^(?:', ...body]) });
      }
    }
    const rest = compile(tokens);
    return (text) => lookaheads.every(({ wanted, pattern }) => pattern.test(text) === wanted) && rest.test(text);
  } catch {
    return undefined;
  }
}

function translate(token: string): string {
  const translated = OUTSIDE_CLASS.get(token);
  if (translated !== undefined || !token.startsWith('[')) return translated ?? token;
  return token.replace(/\\./gs, (escaped) => IN_CLASS.get(escaped) ?? escaped);
}

function indexAtTop(tokens: string[], wanted: string, from: number): number {
  let depth = 0;
  for (let index = from; index < tokens.length; index++) {
    const token = tokens[index] as string;
    if (depth === 0 && token === wanted) return index;
    if (token.startsWith('(')) depth++;
    else if (token === ')') depth--;
  }
  return -1;
}

function compileNative(source: string): RegExp {
  try {
    return new RegExp(source, 'u');
  } catch {
    // Unicode mode refuses needless escapes such as `\_`, which real schemas are full of.
    return new RegExp(source);
  }
}
