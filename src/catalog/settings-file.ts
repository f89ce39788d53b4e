import { type FSWatcher, readdirSync, unwatchFile, watch as watchFolder, watchFile } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { messageOf, SkillError } from '../skill/errors.js';
import type { Log } from '../skill/log.js';
import { formatProblem, type Problem } from '../skill/problem.js';
import { DEFAULT_SETTINGS, type Settings } from '../skill/settings.js';
import { Listeners } from './listeners.js';
import { readBounded } from './read-bounded.js';
import type { CheckedSettings } from './settings/check-settings.js';
import { type Finding, isError, problemIn } from './yaml/finding.js';

export interface SettingsFile {
  /** The last good settings. */
  readonly current: Settings;
  /** Those of the file as it is now. */
  readonly problems: Problem[];
  /** Places a finding about `current` in the file. */
  locate(finding: Finding): Problem;
  /** Fires when `current` has changed. Returns the function that unsubscribes. */
  onChange(listener: () => void): () => void;
  close(): void;
}

const FILE = 'skillyard.yaml';
const MAX_BYTES = 4 * 1024 * 1024;
const QUIET_MS = 40;
const POLL_MS = 1000;

export async function openSettings({
  dir,
  log,
  watch,
}: {
  dir: string;
  log: Log;
  watch: boolean;
}): Promise<SettingsFile> {
  const listeners = new Listeners(log);
  const first = await load(dir);
  if (!first.settings) throw new SkillError('INVALID_INPUT', describeErrors(first.problems));
  let good = first;
  let current = first.settings;
  let problems = first.problems;

  const reload = async (): Promise<void> => {
    const next = await load(dir);
    const known = isDeepStrictEqual(next.problems, problems);
    problems = next.problems;
    if (!next.settings) {
      if (!known) log({ level: 'error', message: `${describeErrors(problems)} The last good settings stay in force.` });
      return;
    }
    good = next;
    if (isDeepStrictEqual(next.settings, current)) return;
    current = next.settings;
    log({ level: 'info', message: `Reloaded ${FILE}.` });
    listeners.notify();
  };
  const close = watch ? follow(dir, FILE, reload) : (): void => {};

  return {
    get current() {
      return current;
    },
    get problems() {
      return problems;
    },
    locate: (finding) => good.locate(finding),
    onChange: (listener) => listeners.add(listener),
    close,
  };
}

async function load(dir: string): Promise<CheckedSettings> {
  const locate = (finding: Finding): Problem => problemIn(FILE, finding);
  const refuse = (file: string, message: string, fix: string): CheckedSettings => ({
    settings: undefined,
    problems: [problemIn(file, { message, fix })],
    locate,
  });
  try {
    const names = readdirSync(dir).filter((name) => /^skillyard\.ya?ml$/i.test(name));
    if (names[0] === undefined) return { settings: DEFAULT_SETTINGS, problems: [], locate };
    // Starting without it would drop the restrictions that it holds.
    if (!names.includes(FILE)) return refuse(names[0], `Settings are read only from ${FILE}.`, 'Rename the file.');
    const bytes = readBounded(join(dir, FILE), MAX_BYTES, 'the limit');
    const { checkSettings } = await import('./settings/check-settings.js');
    return checkSettings(FILE, bytes);
  } catch (error) {
    return refuse(FILE, `The file cannot be read: ${messageOf(error)}.`, 'Check the project folder and the file.');
  }
}

function describeErrors(problems: Problem[]): string {
  return problems.filter(isError).map(formatProblem).join('\n');
}

/** The folder's events are prompt. Polling also sees the target of a link change, and serves when events fail. */
export function follow(dir: string, file: string, reload: () => Promise<void>): () => void {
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
