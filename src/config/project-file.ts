import { type FSWatcher, readdirSync, unwatchFile, watchFile, watch as watchFolder } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../core/errors.js';
import type { Problem } from '../core/problem.js';
import { readBounded } from './read-bounded.js';
import { problemIn } from './yaml/finding.js';

/** A file that a project may have at its top. */
export interface ProjectFile {
  name: string;
  /** Its name, and likely misspellings of it. Ignoring a misnamed file would drop the restrictions that it holds. */
  spellings: RegExp;
  /** As a sentence starts: "Settings". */
  holds: string;
  maxBytes: number;
}

const QUIET_MS = 40;
const POLL_MS = 1000;
/** How long a file that has only lost its last lines must stay so, before that counts as an edit. */
const SHORTENED_QUIET_MS = 3000;

export interface ProjectFileRead<Checked> {
  checked?: Checked;
  bytes?: Buffer;
  problem?: Problem;
}

/**
 * Never rejects. Without the file, it gives neither a result nor a problem, and `check` loads no parser.
 * `inForce` is the text that a running process goes by. What a writer leaves for a moment must not replace it.
 */
export async function readProjectFile<Checked>(
  dir: string,
  { name, spellings, holds, maxBytes }: ProjectFile,
  check: (bytes: Buffer) => Promise<Checked>,
  inForce?: Buffer,
): Promise<ProjectFileRead<Checked>> {
  const refuse = (message: string, fix: string, file = name): ProjectFileRead<Checked> => ({
    problem: problemIn(file, { message, fix }),
  });
  const toClear = `Put it back. To do without its ${holds.toLowerCase()}, write {} in it.`;
  const earlier = inForce && !isBlank(inForce) ? inForce : undefined;
  try {
    const names = readdirSync(dir).filter((each) => spellings.test(each));
    if (names[0] === undefined) return earlier ? refuse('The file is gone.', toClear) : {};
    if (!names.includes(name)) return refuse(`${holds} are read only from ${name}.`, 'Rename the file.', names[0]);
    const read = (): Buffer => readBounded(join(dir, name), maxBytes, 'the limit');
    const bytes = earlier ? await readSettled(read, earlier) : read();
    if (earlier && isBlank(bytes)) return refuse('The file is empty, or holds only comments.', toClear);
    if (earlier && isStartOf(earlier, bytes) && endsMidLine(earlier, bytes.length))
      return refuse('The file breaks off in the middle of a line.', 'Write the rest, or end it with a line break.');
    return { checked: await check(bytes), bytes };
  } catch (error) {
    return refuse(`The file cannot be read: ${messageOf(error)}.`, 'Check the project folder and the file.');
  }
}

/** The first lines of a YAML file are valid by themselves, so a writer gets time to add the rest. */
async function readSettled(read: () => Buffer, earlier: Buffer): Promise<Buffer> {
  let bytes = read();
  for (let quietMs = 0; quietMs < SHORTENED_QUIET_MS && isStartOf(earlier, bytes) && !isBlank(bytes); ) {
    await sleep(QUIET_MS, undefined, { ref: false });
    const next = read();
    quietMs = next.equals(bytes) ? quietMs + QUIET_MS : 0;
    bytes = next;
  }
  return bytes;
}

function isStartOf(whole: Buffer, part: Buffer): boolean {
  return whole.subarray(0, part.length).equals(part) && !isBlank(whole.subarray(part.length));
}

function endsMidLine(whole: Buffer, length: number): boolean {
  return !/[\r\n]/.test(whole.toString('latin1', length - 1, length + 1));
}

function isBlank(bytes: Buffer): boolean {
  return bytes
    .toString()
    .split(/[\r\n]/)
    .every((line) => /^(?:(?:---|\.\.\.)\s*)?(?:#|$)/.test(line.trim()));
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
