import { messageOf } from '../../core/errors.js';
import type { SkillListing } from '../../core/listing.js';
import type { Log, LogLevel } from '../../core/log.js';
import { formatProblem, type Problem } from '../../core/problem.js';
import type { Skill } from '../../core/skill.js';
import { refreshTypes, TYPES_FILE } from '../scaffold/skill-types.js';

export interface WatchedSkills {
  list(): Promise<SkillListing[]>;
  find(ref: string): Skill | undefined;
  check(ref: string): Promise<{ problems: Problem[] }>;
}

interface Seen {
  listing: SkillListing;
  skill: Skill | undefined;
  digest: string | undefined;
  warnings: Problem[];
}

/** After each edit: loads the new code so that its faults show before a call, renews the types, and logs a line. */
export class ReloadFeed {
  readonly #dir: string;
  readonly #skills: WatchedSkills;
  readonly #log: Log;
  #seen: Map<string, Seen> | undefined;
  #stale = true;

  constructor(dir: string, skills: WatchedSkills, log: Log) {
    this.#dir = dir;
    this.#skills = skills;
    this.#log = log;
  }

  catalogChanged(): void {
    this.#stale = true;
  }

  /**
   * The first check only records what is there. The catalog does not announce valid code edits, so digests are
   * compared.
   */
  async look(): Promise<void> {
    const before = this.#seen;
    const stale = this.#stale;
    this.#stale = false;
    const listings =
      stale || !before ? await this.#skills.list() : Array.from(before.values(), ({ listing }) => listing);
    const seen = new Map<string, Seen>();
    this.#seen = seen;
    for (const listing of listings) {
      const old = before?.get(listing.folder);
      // Its reload is reported once its schemas are read.
      if (listing.status === 'loading') {
        if (old) seen.set(listing.folder, old);
        continue;
      }
      const skill = stale ? this.#skills.find(refOf(listing)) : old?.skill;
      const now = { listing, skill, digest: skill?.code.ready?.digest ?? old?.digest, warnings: old?.warnings ?? [] };
      seen.set(listing.folder, now);
      if (skill && skill !== old?.skill) this.#renewTypes(skill);
      if (before && hasChanged(old, now)) await this.#load(now, old ? 'reloaded' : 'added');
    }
    for (const [folder, { listing }] of before ?? []) {
      if (!seen.has(folder)) this.#log({ level: 'info', skill: listing.id, message: 'removed' });
    }
  }

  async #load(now: Seen, verb: string): Promise<void> {
    const { listing } = now;
    const { problems } = now.skill ? await this.#skills.check(refOf(listing)) : { problems: [] };
    now.digest = now.skill?.code.ready?.digest;
    now.listing = (await this.#skills.list()).find(({ folder }) => folder === listing.folder) ?? listing;
    // The catalog logs its own problems, and a warning is given once.
    const logged = new Set([...(now.listing.problems ?? []), ...now.warnings].map(formatProblem));
    now.warnings = problems.filter(({ severity }) => severity === 'warning');
    const say = (level: LogLevel, message: string): void => this.#log({ level, skill: listing.id, message });
    for (const problem of problems.filter((each) => !logged.has(formatProblem(each)))) {
      say(problem.severity === 'error' ? 'error' : 'warn', formatProblem(problem));
    }
    if (now.listing.status === 'broken') say('warn', `not ${verb}: calls fail until it is mended`);
    else if (errorsOf(now) !== '') say('warn', `not ${verb}: the last code that loaded still serves`);
    else if (problems.length > now.warnings.length) say('warn', `${verb}, with errors`);
    else say('info', verb);
  }

  #renewTypes({ id, folder, manifest }: Skill): void {
    try {
      if (refreshTypes(this.#dir, folder, manifest, false))
        this.#log({ level: 'info', skill: id, message: `wrote ${TYPES_FILE}` });
    } catch (error) {
      this.#log({ level: 'warn', skill: id, message: `${TYPES_FILE} was not written: ${messageOf(error)}` });
    }
  }
}

function hasChanged(old: Seen | undefined, now: Seen): boolean {
  if (!old || old.skill !== now.skill || errorsOf(old) !== errorsOf(now)) return true;
  // A first digest is the build that follows start-up.
  return old.digest !== undefined && old.digest !== now.digest;
}

function errorsOf({ listing }: Seen): string {
  return (listing.problems ?? [])
    .filter(({ severity }) => severity === 'error')
    .map(formatProblem)
    .join('\n');
}

function refOf({ id, version }: SkillListing): string {
  return `${id}@${version}`;
}
