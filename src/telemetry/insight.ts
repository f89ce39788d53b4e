import { isAdmin, requireIdentity } from '../auth/permissions.js';
import type { SkillResolver } from '../catalog/skill-resolver.js';
import { type CallRecord, isOwnCall } from '../core/call-record.js';
import { type Caller, operator, ownerOf } from '../core/caller.js';
import { messageOf, SkillError } from '../core/errors.js';
import type { LogEntry } from '../core/log.js';
import { parseRef } from '../core/skill-ref.js';
import { type Repeating, repeat } from '../store/repeat.js';
import type { AlertOptions, Alerts } from './alerts/alerts.js';
import type { Subject } from './health/health.js';
import type { CallTree, HealthList, Overview, Range, SkillHealth, SkillStats } from './insight-shapes.js';
import type { LogTap } from './log-tap.js';
import { findRecentCall } from './recent-call.js';
import type { RollupSource } from './rollups/sources.js';

const ROLL_UP_EVERY_MS = 10_000;
const ALERT_EVERY_MS = 500;
const SCORES_LAST_MS = 10_000;

export interface InsightOptions extends AlertOptions {
  longLived: boolean;
  resolver: SkillResolver;
  logs: LogTap;
  flushLog: () => Promise<void>;
  /** Only a server sends alerts. */
  recovers: boolean;
}

/** Health, the figures behind charts, and alerts. An admin's come from all calls, and anyone else's from its own. */
export class Insight {
  readonly #options: InsightOptions;
  readonly #chores: Repeating[] = [];
  readonly #raising = new Set<Promise<void>>();
  readonly #unsubscribe: () => void;
  #rolling: Promise<void> = Promise.resolve();
  #alerts: Promise<Alerts> | undefined;
  #scores: Promise<Map<string, number | null>> | undefined;
  #scoredAt = 0;
  #closed = false;

  constructor(options: InsightOptions) {
    this.#options = options;
    const { log, logs, longLived, recovers, settings } = options;
    const alerting = (): boolean => settings().alerts.channels.length > 0;
    this.#unsubscribe = logs.subscribe((entry) => {
      if (entry.event && alerting()) this.#raise(entry);
    });
    if (longLived)
      this.#chores.push(repeat({ what: 'total the call log', everyMs: ROLL_UP_EVERY_MS, log }, () => this.catchUp()));
    if (recovers) {
      const watch = async (): Promise<void> => (alerting() ? (await this.#openAlerts()).watch() : undefined);
      this.#chores.push(repeat({ what: 'look for alerts', everyMs: ALERT_EVERY_MS, log }, watch));
    }
  }

  async health(caller: Caller): Promise<HealthList> {
    requireIdentity(caller, 'see health');
    await this.#options.catalog.verify();
    return this.#healthOfAll(caller);
  }

  async healthOf(caller: Caller, id: string): Promise<SkillHealth> {
    const subject = await this.#subject(caller, id);
    const { healthOfOne } = await import('./health/health.js');
    return healthOfOne(await this.#source(caller, '7d'), subject);
  }

  async stats(caller: Caller, id: string, range: Range = '24h'): Promise<SkillStats> {
    const { listing } = await this.#subject(caller, id);
    const { statsOf } = await import('./health/charts.js');
    return statsOf(await this.#source(caller, range), listing.id, range);
  }

  async overview(caller: Caller, range: Range = '24h'): Promise<Overview> {
    requireIdentity(caller, 'see the overview');
    const { overviewOf } = await import('./health/charts.js');
    const visible = new Set(this.#options.resolver.list(caller).map(({ id }) => id));
    return overviewOf(await this.#source(caller, range), range, (id) => visible.has(id));
  }

  async tree(caller: Caller, callId: string): Promise<CallTree> {
    requireIdentity(caller, 'look up a call');
    const { db, flushLog } = this.#options;
    const maySee = (call: CallRecord): boolean => isAdmin(caller) || isOwnCall(caller, call);
    await flushLog();
    const root = await findRecentCall(this.#options, callId);
    if (!root || !maySee(root)) throw noSuchCall(callId);
    return (await import('./call-tree.js')).treeOf(db, root, maySee);
  }

  /** The last known score, for breaking ties in search. Only the first search waits for it, and none fails for it. */
  readonly scoreOf = async (id: string): Promise<number | undefined> => {
    if (Math.abs(Date.now() - this.#scoredAt) > SCORES_LAST_MS) {
      this.#scoredAt = Date.now();
      const fresh = this.#score().catch(() => new Map());
      this.#scores ??= fresh;
      void fresh.finally(() => (this.#scores = fresh));
    }
    return (await this.#scores)?.get(id) ?? undefined;
  };

  /** Brings the stored rollups up to date with the call log. */
  catchUp(): Promise<void> {
    const rolled = this.#rolling.then(async () => {
      const { rollUp } = await import('./rollups/roll-up.js');
      if (!this.#closed) await rollUp(this.#options.db, () => !this.#closed);
    });
    this.#rolling = rolled.catch(() => {});
    return rolled;
  }

  async close(): Promise<void> {
    this.#unsubscribe();
    for (const chore of this.#chores) chore.stop();
    await Promise.all(this.#raising);
    this.#closed = true;
    await (await this.#alerts)?.close();
    await this.#rolling;
  }

  async #healthOfAll(caller: Caller): Promise<HealthList> {
    const { healthOfAll, subjectsOf } = await import('./health/health.js');
    const source = await this.#source(caller, '7d');
    return { ...source.basis, items: await healthOfAll(source, subjectsOf(this.#options.resolver, caller)) };
  }

  async #score(): Promise<Map<string, number | null>> {
    const { scoresOf } = await import('./health/health.js');
    return scoresOf(await this.#source(operator('library'), '7d'), this.#options.releases);
  }

  async #subject(caller: Caller, ref: string): Promise<Subject> {
    requireIdentity(caller, "see a skill's figures");
    const { catalog, resolver } = this.#options;
    await catalog.verify();
    const { id } = resolver.entry(caller, parseRef(ref));
    const { subjectsOf } = await import('./health/health.js');
    const subject = subjectsOf(resolver, caller).get(id);
    if (!subject) throw new SkillError('SKILL_NOT_FOUND', `The skill "${id}" has just been removed.`);
    return subject;
  }

  async #source(caller: Caller, range: Range): Promise<RollupSource> {
    const { db, flushLog } = this.#options;
    const { callerRollups, storedRollups } = await import('./rollups/sources.js');
    const { windowOf } = await import('./rollups/resolutions.js');
    await flushLog();
    if (!isAdmin(caller)) return callerRollups(db, ownerOf(caller), windowOf(range, Date.now()).start);
    await this.catchUp();
    return storedRollups(db);
  }

  #openAlerts(): Promise<Alerts> {
    const health = async (): Promise<SkillHealth[]> => (await this.#healthOfAll(operator('library'))).items;
    return (this.#alerts ??= import('./alerts/alerts.js').then(({ Alerts }) => new Alerts(this.#options, health)));
  }

  #raise(entry: LogEntry): void {
    const raising = this.#openAlerts()
      .then((alerts) => alerts.noteEvent(entry))
      .catch((error: unknown) =>
        this.#options.log({ level: 'warn', message: `An alert was lost: ${messageOf(error)}` }),
      )
      .finally(() => this.#raising.delete(raising));
    this.#raising.add(raising);
  }
}

function noSuchCall(callId: string): SkillError {
  return new SkillError(
    'NOT_FOUND',
    `There is no call ${JSON.stringify(callId.slice(0, 64))}. It may have left the log.`,
  );
}
