import { type FSWatcher, readdirSync, unwatchFile, watch as watchFolder, watchFile } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../skill/errors.js';
import type { Problem } from '../skill/problem.js';
import { readBounded } from './read-bounded.js';
import { problemIn } from './yaml/finding.js';

/** A file that a project may have at its top. */
export interface ProjectFile {
  name: string;
  /** Its name, and the slips for it. Passing over a misnamed file would drop the restrictions that it holds. */
  spellings: RegExp;
  /** As a sentence starts: "Settings". */
  holds: string;
  maxBytes: number;
}

const QUIET_MS = 40;
const POLL_MS = 1000;

/** Never rejects. Without the file, it gives neither a result nor a problem, and `check` loads no parser. */
export async function readProjectFile<Checked>(
  dir: string,
  { name, spellings, holds, maxBytes }: ProjectFile,
  check: (bytes: Buffer) => Promise<Checked>,
): Promise<{ checked?: Checked; problem?: Problem }> {
  try {
    const names = readdirSync(dir).filter((each) => spellings.test(each));
    if (names[0] === undefined) return {};
    if (names.includes(name)) return { checked: await check(readBounded(join(dir, name), maxBytes, 'the limit')) };
    return {
      problem: problemIn(names[0], { message: `${holds} are read only from ${name}.`, fix: 'Rename the file.' }),
    };
  } catch (error) {
    const message = `The file cannot be read: ${messageOf(error)}.`;
    return { problem: problemIn(name, { message, fix: 'Check the project folder and the file.' }) };
  }
}

/** The folder's events are prompt. Polling also sees the target of a link change, and serves when events fail. */
export function followProjectFile(dir: string, file: string, reload: () => Promise<void>): () => void {
  let timer: NodeJS.Timeout | undefined;
  let reloading = Promise.resolve();
  const schedule = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => (reloading = reloading.then(reload)), QUIET_MS).unref();
  };
  let watcher: FSWatcher | undefined;
  try {
    watcher = watchFolder(dir, { persistent: false }, (_, name) => name === file && schedule()).on('error', schedule);
  } catch {
    // Polling remains.
  }
  watchFile(join(dir, file), { persistent: false, interval: POLL_MS }, schedule);
  // The file may have changed while it was first read.
  schedule();
  return () => {
    clearTimeout(timer);
    watcher?.close();
    unwatchFile(join(dir, file), schedule);
  };
}
