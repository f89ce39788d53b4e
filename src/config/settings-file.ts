import { isDeepStrictEqual } from 'node:util';
import { SkillError } from '../core/errors.js';
import { Listeners } from '../core/listeners.js';
import type { Log } from '../core/log.js';
import { formatProblem, type Problem } from '../core/problem.js';
import { followProjectFile, readProjectFile } from './project-file.js';
import type { CheckedSettings } from './settings/check-settings.js';
import { DEFAULT_SETTINGS, type Settings } from './settings.js';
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
const SOURCE = { name: FILE, spellings: /^skillyard\.ya?ml$/i, holds: 'Settings', maxBytes: 4 * 1024 * 1024 };

interface SettingsOptions {
  dir: string;
  log: Log;
  watch: boolean;
  /** Only a process that does needs the chat platforms' secrets. One that ends at once never does. */
  servesChat?: boolean;
}

export async function openSettings({ dir, log, watch, servesChat = watch }: SettingsOptions): Promise<SettingsFile> {
  const listeners = new Listeners(log);
  const first = await load(dir, servesChat);
  if (!first.settings) throw new SkillError('INVALID_INPUT', describeErrors(first.problems));
  let good = first;
  let current = first.settings;
  let problems = first.problems;

  const reload = async (): Promise<void> => {
    const next = await load(dir, servesChat, good.bytes);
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
  const close = watch ? followProjectFile(dir, FILE, reload) : (): void => {};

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

async function load(
  dir: string,
  servesChat: boolean,
  inForce?: Buffer,
): Promise<CheckedSettings & { bytes?: Buffer | undefined }> {
  const locate = (finding: Finding): Problem => problemIn(FILE, finding);
  const { checked, bytes, problem } = await readProjectFile(
    dir,
    SOURCE,
    async (bytes) => (await import('./settings/check-settings.js')).checkSettings(FILE, bytes, servesChat),
    inForce,
  );
  if (problem) return { settings: undefined, problems: [problem], locate };
  return checked ? { ...checked, bytes } : { settings: DEFAULT_SETTINGS, problems: [], locate };
}

function describeErrors(problems: Problem[]): string {
  return problems.filter(isError).map(formatProblem).join('\n');
}
