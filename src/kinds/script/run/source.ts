import { SourceMap, type SourceMapPayload } from 'node:module';
import { type TransformFailure, transform } from 'esbuild';
import { SkillError } from '../../../core/errors.js';

const MAX_QUOTED_CHARS = 160;
/** Models wrap code in a Markdown fence. Its lines stay, empty, so that numbers mean what the model wrote. */
const OPENING_FENCE = /^(\s*)```\w*[ \t]*(?=\r?\n)/;

/** A script as it was written, and as JavaScript. */
export class Source {
  readonly javascript: string;
  readonly #written: string;
  readonly #map: string;

  /** Rejects with `INVALID_INPUT` if it does not parse. The code is only translated here, never run. */
  static async compile(written: string): Promise<Source> {
    const body = OPENING_FENCE.test(written)
      ? written.replace(OPENING_FENCE, '$1').trimEnd().replace(/```$/, '')
      : written;
    try {
      const wrapped = `"use strict"; (async function () {${body}\n})`;
      const { code, map } = await transform(wrapped, { loader: 'ts', target: 'node20', sourcemap: 'external' });
      return new Source(written, code, map);
    } catch (error) {
      const [first] = (error as Partial<TransformFailure>).errors ?? [];
      if (!first?.location) throw error;
      throw syntaxError(written, first.text, first.location.line);
    }
  }

  private constructor(written: string, javascript: string, map: string) {
    this.#written = written;
    this.javascript = javascript;
    this.#map = map;
  }

  /** The innermost line of the script in a stack that the guest gave. */
  placeIn(stack: string): Place | undefined {
    const [, line, column] = /^ +at .{0,200}\bscript\.js:(\d+):(\d+)\)?$/m.exec(stack) ?? [];
    if (!line) return undefined;
    const map = new SourceMap(JSON.parse(this.#map) as SourceMapPayload);
    const entry = map.findEntry(Number(line) - 1, Number(column) - 1);
    return 'originalLine' in entry ? placeOf(this.#written, entry.originalLine + 1) : undefined;
  }
}

export interface Place {
  line: number;
  /** Its number and its text, to start a message with. */
  words: string;
}

function placeOf(written: string, wanted: number): Place {
  const lines = written.trimEnd().split(/\r\n|[\n\r\u2028\u2029]/);
  const line = Math.min(wanted, lines.length);
  return { line, words: `line ${line} (\`${(lines[line - 1] ?? '').trim().slice(0, MAX_QUOTED_CHARS)}\`)` };
}

function syntaxError(written: string, text: string, at: number): SkillError {
  const { line, words } = placeOf(written, at);
  // Past the last line there is only the end of the function that wraps the script.
  const unclosed = at > line;
  const fix = /`(import|export)\b/.test(words)
    ? 'A script is the body of a function: remove import and export, use `skills`, and `return` the result.'
    : 'Correct it and send the script again.';
  const cause = unclosed ? 'A bracket or a statement is not closed' : text;
  return new SkillError('INVALID_INPUT', `The script does not parse, at ${words}: ${cause}. ${fix} Nothing ran.`, {
    details: { line, calls: [] },
  });
}
