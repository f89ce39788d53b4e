import type { Audit, AuditEvent } from '../../auth/audit.js';
import type { RecentCaller } from '../../core/call-record.js';
import type { Caller } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { parseRef } from '../../core/skill-ref.js';
import type { Database, Statement } from '../../store/database.js';
import type { Revisions } from '../../store/revisions.js';
import type { SkillResolver } from '../skill-resolver.js';
import { recentCallers } from './recent-callers.js';
import { firstRelease, RELEASES_TOPIC, type SwitchRow, setRelease } from './release-rows.js';
import { majorOf } from './releases.js';
import { requireSetUp, type SetUpOptions, setUpWarnings } from './set-up.js';

export interface ReleaseOptions extends SetUpOptions {
  audit: Audit;
  db: Database;
  revisions: Revisions;
  flushLog: () => Promise<void>;
  tryLoad: (skill: Skill) => Promise<void>;
}

/** What a rollout or a promotion brings about, beyond what was asked for. */
export interface ReleaseEffects {
  /** What the version, or a skill that it calls, lacks. */
  warnings?: string[];
  /** Another version's rollout, which this ends. */
  ends_rollout?: { version: string; percent: number };
}

interface RolloutOptions {
  percent: number;
  allowMajor?: boolean;
  dryRun?: boolean;
}

/** What an operator does to versions. Each change reaches every process of the project. */
export class ReleaseCommands {
  readonly #tryLoad: (skill: Skill) => Promise<void>;
  readonly #setUp: SetUpOptions;
  readonly #audit: Audit;
  readonly #db: Database;
  readonly #flushLog: () => Promise<void>;
  readonly #resolver: SkillResolver;
  readonly #revisions: Revisions;

  constructor({ resolver, releases, revisions, audit, db, flushLog, tryLoad, lackingSecrets }: ReleaseOptions) {
    this.#setUp = { resolver, releases, lackingSecrets };
    this.#tryLoad = tryLoad;
    this.#db = db;
    this.#flushLog = flushLog;
    this.#audit = audit;
    this.#resolver = resolver;
    this.#revisions = revisions;
  }

  async enable(caller: Caller, text: string): Promise<void> {
    await this.#setSwitch(caller, text, 'enabled');
  }

  async disable(caller: Caller, text: string, note?: string): Promise<void> {
    await this.#setSwitch(caller, text, 'disabled', note);
  }

  async deprecate(caller: Caller, text: string, note?: string): Promise<RecentCaller[]> {
    const { id, version } = await this.#setSwitch(caller, text, 'deprecated', note);
    await this.#flushLog();
    return recentCallers(this.#db, id, version);
  }

  /** Returns what was switched: one version, or every version for a bare id. */
  async #setSwitch(
    caller: Caller,
    text: string,
    state: SwitchRow['state'],
    note?: string,
  ): Promise<{ id: string; version: string | undefined }> {
    this.#audit.requireAdmin(caller, 'enable, disable or deprecate a skill');
    const ref = parseRef(text);
    const entry = this.#resolver.entry(caller, ref);
    const version = ref.range === undefined ? undefined : this.#exactVersion(text, entry.version);
    const statements: Statement[] = [];
    // Deprecating must never switch a disabled version back on.
    if (state !== 'deprecated') {
      if (!version) statements.push({ sql: 'DELETE FROM switches WHERE skill = ?', params: [ref.id] });
    } else if (!version) {
      const sql = "UPDATE switches SET state = 'deprecated', note = ? WHERE skill = ? AND state <> 'disabled'";
      statements.push({ sql, params: [note ?? null, ref.id] });
    } else if (this.#resolver.show(caller, text).status === 'disabled') {
      throw new SkillError('INVALID_INPUT', `${text} is disabled. Enable it before you deprecate it.`);
    }
    if (version || state !== 'enabled') {
      statements.push({
        sql: `INSERT INTO switches (skill, version, state, note) VALUES (?, ?, ?, ?)
          ON CONFLICT (skill, version) DO UPDATE SET state = excluded.state, note = excluded.note
          WHERE switches.state <> 'disabled' OR excluded.state <> 'deprecated'`,
        params: [ref.id, version ?? '', state, note ?? null],
      });
    }
    await this.#commit(
      { actor: caller, action: `skill.${state}`, subject: text, ...(note && { detail: { note } }) },
      statements,
    );
    return { id: ref.id, version };
  }

  async rollout(caller: Caller, text: string, options: RolloutOptions): Promise<ReleaseEffects> {
    this.#audit.requireAdmin(caller, 'roll out a version');
    const { percent, allowMajor, dryRun } = options;
    if (!(typeof percent === 'number' && percent >= 0 && percent <= 100)) {
      throw new SkillError('INVALID_INPUT', `percent must be a number from 0 to 100, not ${JSON.stringify(percent)}.`);
    }
    const { id } = parseRef(text);
    const { current, rollout } = this.#resolver.authorise(caller, id);
    const row = firstRelease(id, current.version, current.folder);
    const candidate = percent > 0 ? await this.#servable(caller, text) : undefined;
    if (candidate) {
      if (candidate.version === current.version) {
        throw new SkillError('INVALID_INPUT', `${text} is the current version already. Name the one to roll out.`);
      }
      if (majorOf(candidate) !== majorOf(current) && !allowMajor) {
        throw new SkillError(
          'INVALID_INPUT',
          `${text} is another major version than the current ${current.version}, so it may break callers. Pass --allow-major (allow_major over HTTP) to roll it out all the same.`,
        );
      }
      if (percent === 100) await requireSetUp(this.#setUp, candidate);
      const since = rollout?.candidate.version === candidate.version ? rollout.since : Date.now();
      Object.assign(row, { candidate: candidate.version, percent, rollout_since: since });
    }
    const effects = await this.#effectsOf(text, candidate);
    const event = { actor: caller, action: 'skill.rolled_out', subject: text, detail: { percent } };
    if (!dryRun) await this.#commit(event, [setRelease(row)]);
    return effects;
  }

  async promote(caller: Caller, text: string, { dryRun }: { dryRun?: boolean } = {}): Promise<ReleaseEffects> {
    this.#audit.requireAdmin(caller, 'promote a version');
    const skill = await this.#servable(caller, text);
    await requireSetUp(this.#setUp, skill);
    const { id, version, folder } = skill;
    const effects = await this.#effectsOf(text, skill);
    const event = { actor: caller, action: 'skill.promoted', subject: text };
    if (!dryRun) await this.#commit(event, [setRelease(firstRelease(id, version, folder))]);
    return effects;
  }

  /** `next` is the version that is to get traffic, if any is. */
  async #effectsOf(text: string, next: Skill | undefined): Promise<ReleaseEffects> {
    const { id, range } = parseRef(text);
    const warnings = next ? await setUpWarnings(this.#setUp, next) : [];
    const rollout = this.#setUp.releases.get(id)?.rollout;
    const ended = rollout && { version: rollout.candidate.version, percent: rollout.percent };
    return {
      ...(warnings.length > 0 && { warnings }),
      ...(ended && ended.version !== range && { ends_rollout: ended }),
    };
  }

  async #commit(event: AuditEvent, statements: Statement[]): Promise<void> {
    await this.#revisions.change(RELEASES_TOPIC, [...statements, this.#audit.statement(event)]);
  }

  /** Traffic is sent only to a version that is switched on and loads. */
  async #servable(caller: Caller, text: string): Promise<Skill> {
    const ref = parseRef(text);
    await this.#resolver.whenRead(text);
    this.#exactVersion(text, this.#resolver.entry(caller, ref).version);
    const skill = this.#resolver.resolve(caller, ref, undefined);
    await this.#tryLoad(skill);
    return skill;
  }

  #exactVersion(text: string, version: string): string {
    const { id, range } = parseRef(text);
    if (range === version) return version;
    throw new SkillError('INVALID_INPUT', `Name one exact version, such as ${id}@${version}, not "${text}".`);
  }
}
