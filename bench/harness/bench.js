import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { childEnv } from './measure.js';
import { writeFiles } from './skills.js';

const KILL_AFTER_MS = 10_000;

/** What a benchmark is handed: it owns the folders and processes of one benchmark, and collects its rows. */
export class Bench {
  rows = [];
  #quick;
  #parts;
  #cleanUps = [];

  constructor({ quick, parts = [] }) {
    this.#quick = quick;
    this.#parts = parts;
  }

  /** Those of a benchmark's named parts that were asked for, as in `real-work:rows,group`. By default all are. */
  chosen(parts) {
    const unknown = this.#parts.find((name) => !(name in parts));
    if (unknown) throw new Error(`There is no part "${unknown}". Parts: ${Object.keys(parts).join(', ')}`);
    return Object.entries(parts).filter(([name]) => this.#parts.length === 0 || this.#parts.includes(name));
  }

  /** Chooses between the size for a real run and the one for --quick. */
  size(full, quick) {
    return this.#quick ? quick : full;
  }

  /**
   * A row is `{ what, value, unit, peer?: { name, value }, atLeast?, atMost? }`.
   * The target bounds the ratio to the peer where there is one, and otherwise the value.
   */
  report(row) {
    this.rows.push(row);
  }

  defer(cleanUp) {
    this.#cleanUps.push(cleanUp);
  }

  project(...fileSets) {
    const dir = mkdtempSync(join(tmpdir(), 'skillyard-bench-'));
    this.defer(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
    for (const files of fileSets) writeFiles(dir, files);
    return dir;
  }

  /** Starts Node, or another program. `ended` gives an error that carries the end of its stderr, for whoever still waits on it. */
  start(args, env = {}, program = process.execPath) {
    const child = spawn(program, args, { env: childEnv(env) });
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text) => (stderr = (stderr + text).slice(-2000)));
    child.stdout.setEncoding('utf8');
    child.stdin.on('error', () => {});
    const ended = once(child, 'close').then(([status]) => new Error(`${args.join(' ')} ended (${status}): ${stderr}`));
    const stop = async () => {
      const timer = setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS);
      child.kill();
      await ended;
      clearTimeout(timer);
    };
    this.defer(stop);
    return { child, ended, stop };
  }

  async close() {
    while (this.#cleanUps.length > 0) await this.#cleanUps.pop()();
  }
}
