import type { Progress } from '../../core/call.js';
import type { ErrorBody } from '../../core/errors.js';
import type { LogEntry } from '../../core/log.js';
import type { Printout } from '../../core/printout.js';
import { writeLogLine } from '../../telemetry/stderr-lines.js';
import { table } from './layout.js';
import { printable } from './printable.js';

/** All that commands print passes through here: results to stdout, the rest to stderr, and none of it raw. */
export class Terminal {
  readonly #json: boolean;
  readonly #verbose: boolean;
  #stdoutReserved = false;

  constructor({ json, verbose }: { json: boolean; verbose: boolean }) {
    this.#json = json;
    this.#verbose = verbose;
  }

  /** Prints `value` under --json, and otherwise what `describe` makes of it. */
  result(value: unknown, describe: () => string): void {
    this.text(this.#json ? JSON.stringify(value) : describe());
  }

  print({ json, text, rows, fit, notes = [] }: Printout): void {
    this.result(json, () => [text, rows && table(rows, fit ? undefined : Infinity)].filter(Boolean).join('\n'));
    for (const note of notes) this.log(typeof note === 'string' ? { level: 'info', message: note } : note);
  }

  text(text: string): void {
    if (text !== '') process.stdout.write(`${printable(text)}\n`);
  }

  /** Leaves stdout to a protocol: a failure goes to stderr, even under --json. */
  reserveStdout(): void {
    this.#stdoutReserved = true;
  }

  failure(failure: { ok: false; error: ErrorBody }): void {
    if (this.#json && !this.#stdoutReserved) this.text(JSON.stringify(failure));
    else this.log({ level: 'error', message: `${failure.error.code}: ${failure.error.message}` });
  }

  /** A remark for the person, beside the result. */
  note(message: string): void {
    this.log({ level: 'info', message });
  }

  progress(skill: string, progress: Progress): void {
    const { done, total, message } = progress;
    const count = total === undefined ? `${done}` : `${done}/${total}`;
    const entry = { level: 'info', skill, message: message ? `${count} ${message}` : count } as const;
    this.log(this.#json ? { ...entry, data: { progress: { ...progress } } } : entry);
  }

  log(entry: LogEntry): void {
    if (entry.level === 'debug' && !this.#verbose) return;
    const line = this.#json ? JSON.stringify({ time: new Date().toISOString(), ...entry }) : readable(entry);
    writeLogLine(printable(line), (message) => this.log({ level: 'warn', message }));
  }
}

function readable({ level, skill, message, data }: LogEntry): string {
  const parts = [skill && `[${skill}]`, level !== 'info' && `${level}:`, message, data && JSON.stringify(data)];
  // Indented, so that a skill's second line cannot pass for a line of ours.
  return parts.filter(Boolean).join(' ').replaceAll('\n', '\n    ');
}
