import { randomUUID } from 'node:crypto';
import { compile } from '../../build/compile.js';
import { SHARED_ENTRY } from '../../build/entry.js';
import { type Files, SCRIPT, withEntry } from '../../build/source.js';
import type { LogEntry } from '../../core/log.js';
import { kindOf } from '../../kinds/kinds.js';
import { instrument } from './instrument.js';
import type { Coverage } from './report.js';
import type { Subject } from './subjects.js';

interface Counted {
  file: string;
  lines: number[];
  hits: Set<number>;
}

/** Larger files are generated ones. */
const MAX_FILE_BYTES = 1024 * 1024;

/** Line coverage of the files that a skill's entry imports, gathered over any number of processes. */
export class Counters {
  /** The skill's files, with counters. */
  readonly files: Files;
  readonly #mark = `${randomUUID()} `;
  readonly #counted: Counted[] = [];

  /** The skill's code must be known to compile. */
  static async add({ manifest, files }: Subject): Promise<Counters> {
    const counters = new Counters(files);
    if (!kindOf(manifest).traits.ownCode) return counters;
    const { files: all, entry } = withEntry(files, manifest.entry);
    if (!SCRIPT.test(entry)) return counters;
    // Compiling renews just the scripts that the entry reaches. Any other may be data, and must stay as it is.
    const compiled = (await compile(all, entry)).files;
    for (const [file, bytes] of files) {
      if (file === SHARED_ENTRY || bytes.length > MAX_FILE_BYTES) continue;
      if (SCRIPT.test(file) && compiled.get(file) !== bytes) counters.#count(file);
    }
    return counters;
  }

  private constructor(files: Files) {
    this.files = new Map(files);
  }

  get coverage(): Coverage | undefined {
    const files = this.#counted.map(({ file, lines, hits }) => {
      const missed = [...new Set(lines.filter((_, id) => !hits.has(id)))].sort((a, b) => a - b);
      const total = new Set(lines).size;
      return { file, covered: total - missed.length, lines: total, missed };
    });
    const sum = (key: 'covered' | 'lines'): number => files.reduce((total, file) => total + file[key], 0);
    return sum('lines') === 0 ? undefined : { covered: sum('covered'), lines: sum('lines'), files };
  }

  /** Returns whether the line was a counter's. */
  readonly intercept = ({ message }: LogEntry): boolean => {
    if (!message.startsWith(this.#mark)) return false;
    const [file = -1, ...ids] = message.slice(this.#mark.length).split(' ').map(Number);
    const counted = this.#counted[file];
    for (const id of ids) if (counted?.lines[id] !== undefined) counted.hits.add(id);
    return true;
  };

  #count(file: string): void {
    const text = new TextDecoder().decode(this.files.get(file));
    try {
      const { code, lines } = instrument(file, text, `${this.#mark}${this.#counted.length} `);
      this.files.set(file, Buffer.from(code));
      this.#counted.push({ file, lines, hits: new Set() });
    } catch {
      // Syntax that only the compiler knows runs uncounted, and the report does not list the file.
    }
  }
}
