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
/** How long a file that may be half written must stay as it is, before that counts as an edit. */
const SHORTENED_QUIET_MS = 3000;

/** For a file that restricts something. */
export interface Safeguards<Checked> {
  /** Names what a missing or blank file would lift, where no text is in force yet. */
  atStake: string | undefined;
  /** Whether this content lifts a restriction. */
  loosens(checked: Checked): boolean;
}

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
  safeguards?: Safeguards<Checked>,
): Promise<ProjectFileRead<Checked>> {
  const refuse = (message: string, fix: string, file = name): ProjectFileRead<Checked> => ({
    problem: problemIn(file, { message, fix }),
  });
  const stake = safeguards?.atStake ? ` It last held ${safeguards.atStake}.` : '';
  const toClear = `Put it back. To do without its ${holds.toLowerCase()}, write {} in it.`;
  const earlier = inForce && !isBlank(inForce) ? inForce : undefined;
  try {
    const names = readdirSync(dir).filter((each) => spellings.test(each));
    if (names[0] === undefined) return earlier || stake ? refuse(`The file is gone.${stake}`, toClear) : {};
    if (!names.includes(name)) return refuse(`${holds} are read only from ${name}.`, 'Rename the file.', names[0]);
    const read = (): Buffer => readBounded(join(dir, name), maxBytes, 'the limit');
    for (let bytes = read(); ; ) {
      if ((earlier || stake) && isBlank(bytes))
        return refuse(`The file is empty, or holds only comments.${stake}`, toClear);
      const checked = await check(bytes);
      if (!earlier || !(isStartOf(earlier, bytes) || safeguards?.loosens(checked))) return { checked, bytes };
      const next = await nextChange(read, bytes);
      if (!next && endsMidLine(earlier, bytes))
        return refuse('The file breaks off in the middle of a line.', 'Write the rest, or end it with a line break.');
      if (!next) return { checked, bytes };
      bytes = next;
    }
  } catch (error) {
    return refuse(`The file cannot be read: ${messageOf(error)}.`, 'Check the project folder and the file.');
  }
}

/** The first lines of a YAML file are valid by themselves, so a writer gets time to add the rest. */
async function nextChange(read: () => Buffer, bytes: Buffer): Promise<Buffer | undefined> {
  for (let quietMs = 0; quietMs < SHORTENED_QUIET_MS; quietMs += QUIET_MS) {
    await sleep(QUIET_MS, undefined, { ref: false });
    const next = read();
    if (!next.equals(bytes)) return next;
  }
  return undefined;
}

function isStartOf(whole: Buffer, part: Buffer): boolean {
  return whole.subarray(0, part.length).equals(part) && !isBlank(whole.subarray(part.length));
}

/** The last line has no line break, and is only the start of an earlier one. */
function endsMidLine(earlier: Buffer, bytes: Buffer): boolean {
  if (isStartOf(earlier, bytes)) return !/[\r\n]/.test(earlier.toString('latin1', bytes.length - 1, bytes.length + 1));
  const last = linesOf(bytes).at(-1);
  const lines = linesOf(earlier);
  return !!last && !lines.includes(last) && lines.some((line) => line.startsWith(last));
}

function linesOf(bytes: Buffer): string[] {
  return bytes.toString().split(/[\r\n]/);
}

function isBlank(bytes: Buffer): boolean {
  return linesOf(bytes).every((line) => /^(?:(?:---|\.\.\.)\s*)?(?:#|$)/.test(line.trim()));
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
