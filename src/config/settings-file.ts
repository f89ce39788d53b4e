import { isDeepStrictEqual } from 'node:util';
import { messageOf, SkillError } from '../core/errors.js';
import { Listeners } from '../core/listeners.js';
import type { Log } from '../core/log.js';
import { formatProblem, type Problem } from '../core/problem.js';
import { followProjectFile, readProjectFile } from './project-file.js';
import {
  droppedBy,
  NO_RESTRICTIONS,
  type Restrictions,
  readRestrictions,
  removedRoles,
  restrictionsOf,
  saveRestrictions,
} from './restrictions.js';
import type { CheckedSettings } from './settings/check-settings.js';
import type { SettingsSection } from './settings/section.js';
import { DEFAULT_SETTINGS, type Settings } from './settings.js';
import { type Finding, isError, problemIn } from './yaml/finding.js';

export interface SettingsFile<All extends Settings = Settings> {
  /** The last good settings. */
  readonly current: All;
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

export interface SettingsOptions {
  dir: string;
  log: Log;
  watch: boolean;
  /** Other processes may leave unset the variables of keys that only a server reads. */
  isServer?: boolean;
  /** Records what the settings restrict, for later starts. */
  records?: boolean;
}

interface AddedSections {
  defaults: object;
  load(): Promise<SettingsSection[]>;
}

const NONE_ADDED: AddedSections = { defaults: {}, load: async () => [] };

export async function openSettings(
  { dir, log, watch, isServer = watch, records = false }: SettingsOptions,
  added = NONE_ADDED,
): Promise<SettingsFile> {
  const listeners = new Listeners(log);
  let restrictions = readRestrictions(dir) ?? NO_RESTRICTIONS;
  const adopt = (settings: Settings): Settings => {
    const dropped = droppedBy(settings, restrictions);
    if (dropped.length > 0) log({ level: 'warn', message: `${FILE} no longer holds ${dropped.join(', ')}.` });
    restrictions = restrictionsOf(settings, restrictions);
    try {
      if (records) saveRestrictions(dir, restrictions);
    } catch (error) {
      log({
        level: 'warn',
        message: `What ${FILE} restricts cannot be recorded for the next start: ${messageOf(error)}`,
      });
    }
    const removed = removedRoles(settings, restrictions);
    return Object.keys(removed).length > 0 ? { ...settings, removedRoles: removed } : settings;
  };

  const first = await load(dir, isServer, added, restrictions);
  if (!first.settings) throw new SkillError('INVALID_INPUT', describeErrors(first.problems));
  let good = first;
  let current = adopt(first.settings);
  let problems = first.problems;

  const reload = async (): Promise<void> => {
    const next = await load(dir, isServer, added, restrictions, good.bytes);
    const known = isDeepStrictEqual(next.problems, problems);
    problems = next.problems;
    if (!next.settings) {
      if (!known) log({ level: 'error', message: `${describeErrors(problems)} The last good settings stay in force.` });
      return;
    }
    good = next;
    const settings = adopt(next.settings);
    if (isDeepStrictEqual(settings, current)) return;
    current = settings;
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
  isServer: boolean,
  added: AddedSections,
  restrictions: Restrictions,
  inForce?: Buffer,
): Promise<CheckedSettings & { bytes?: Buffer | undefined }> {
  const locate = (finding: Finding): Problem => problemIn(FILE, finding);
  const { checked, bytes, problem } = await readProjectFile(
    dir,
    SOURCE,
    async (bytes) =>
      (await import('./settings/check-settings.js')).checkSettings(FILE, bytes, {
        sections: await added.load(),
        isServer,
      }),
    inForce,
    {
      atStake: restrictions.inForce[0],
      loosens: ({ settings }) => settings !== undefined && droppedBy(settings, restrictions).length > 0,
    },
  );
  if (problem) return { settings: undefined, problems: [problem], locate };
  return checked
    ? { ...checked, bytes }
    : { settings: { ...DEFAULT_SETTINGS, ...added.defaults }, problems: [], locate };
}

function describeErrors(problems: Problem[]): string {
  return problems.filter(isError).map(formatProblem).join('\n');
}
