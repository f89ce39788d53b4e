import type { GrantedSecrets } from '../../core/call.js';
import { type Caller, ownerOf } from '../../core/caller.js';
import type { Skill, Snapshot } from '../../core/skill.js';
import type { Pool } from '../../sandbox/pool/pool.js';

/** Whose calls a pool serves. Without a caller, it is a pool that nobody has used yet. */
export interface PoolUser {
  skill: Skill;
  secrets: GrantedSecrets | undefined;
  caller?: Caller | undefined;
}

/** The pools of all code skills, by whose calls they serve. */
export class PoolTable {
  /** By skill, and then by `keyOf`. */
  readonly #pools = new Map<Skill, Map<string, Pool>>();
  readonly #keys = new WeakMap<Pool, string>();
  readonly #retiring = new Set<Pool>();

  find(user: PoolUser): Pool | undefined {
    return this.#pools.get(user.skill)?.get(keyOf(user));
  }

  hasAny(skill: Skill): boolean {
    return this.#pools.has(skill);
  }

  /** The user's pool for this snapshot: its own, one that was warmed for nobody, or else a new one. */
  obtain(user: PoolUser, snapshot: Snapshot, create: (onEmpty: (pool: Pool) => void) => Pool): Pool {
    const { skill, secrets } = user;
    const known = this.find(user);
    if (known?.serves(snapshot)) return known;
    const key = keyOf(user);
    this.#retire(skill, key);
    const unused = this.find({ skill, secrets });
    const adopts = unused?.snapshot === snapshot;
    if (adopts) this.#forget(skill, keyOf({ skill, secrets }));
    const pool = adopts ? unused : create((empty) => this.#onEmpty(skill, empty));
    this.#keys.set(pool, key);
    this.#pools.set(skill, (this.#pools.get(skill) ?? new Map<string, Pool>()).set(key, pool));
    return pool;
  }

  /** Retires the pools of all other skills, and those whose code has been replaced. */
  retain(skills: ReadonlySet<Skill>): void {
    for (const [skill, pools] of this.#pools) {
      for (const [key, pool] of pools) {
        const replaced = skill.code.ready !== undefined && skill.code.ready !== pool.snapshot;
        if (!skills.has(skill) || replaced) this.#retire(skill, key);
      }
    }
  }

  close(): void {
    const serving = [...this.#pools.values()].flatMap((pools) => [...pools.values()]);
    for (const pool of [...serving, ...this.#retiring]) pool.close();
    this.#pools.clear();
  }

  /** Empty pools are dropped, so that rotated secrets and inactive callers are not kept in memory. */
  #onEmpty(skill: Skill, pool: Pool): void {
    const key = this.#keys.get(pool) as string;
    if (this.#retiring.delete(pool) || this.#pools.get(skill)?.get(key) !== pool) return;
    if (pool.memoryMs > 0) setTimeout(() => pool.wake(), pool.memoryMs + 1).unref();
    else this.#forget(skill, key);
  }

  #retire(skill: Skill, key: string): void {
    const pool = this.#pools.get(skill)?.get(key);
    if (!pool) return;
    this.#forget(skill, key);
    this.#retiring.add(pool);
    pool.retire();
  }

  #forget(skill: Skill, key: string): void {
    const pools = this.#pools.get(skill);
    pools?.delete(key);
    if (pools?.size === 0) this.#pools.delete(skill);
  }
}

/** Calls with one key may share a process. */
function keyOf({ skill, secrets, caller }: PoolUser): string {
  const identity = secrets?.identity ?? '';
  return caller && skill.manifest.isolation !== 'shared' ? `${identity}\n${ownerOf(caller)}` : identity;
}
