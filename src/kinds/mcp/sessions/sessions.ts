import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { GrantedSecrets } from '../../../core/call.js';
import { type Caller, ownerOf } from '../../../core/caller.js';
import { cancelled, SkillError } from '../../../core/errors.js';
import { cached } from '../../../core/maps.js';
import type { Skill } from '../../../core/skill.js';
import { dataNameOf } from '../../../sandbox/folders/data-name.js';
import type { RunnerContext } from '../../kind.js';
import { profileOf } from '../../permissions.js';
import { Capacity } from './capacity.js';
import { OwnSession } from './own-session.js';
import { Relay } from './relay.js';
import type { Session } from './session.js';
import { SessionStore } from './session-store.js';

const IDLE_MS = 30 * 60_000;
const SWEEP_MS = 10_000;
const WAIT_FOR_ROOM_MS = 50;
const NO_ROOM =
  'Busy MCP servers hold all the processes (limits.processes) or memory that they may, and none came free. Nothing ran; try again later.';

interface Entry {
  profile: string;
  caller: string;
  /** The ids of the tools that have used it. */
  tools: Set<string>;
  opening: Promise<Session>;
  session: Session | undefined;
}

/** Keeps one session of each server for each caller. Tools share it as long as their rights and secrets are the same. */
export class Sessions {
  readonly #context: RunnerContext;
  readonly #store: SessionStore;
  readonly #relay: Relay | undefined;
  readonly #entries = new Map<string, Entry>();
  readonly #profiles = new WeakMap<Skill, string>();
  /** All that have not ended, retired ones too. */
  readonly #own = new Set<OwnSession>();
  readonly #capacity: Capacity;
  readonly #sweeping = setInterval(() => void this.sweep(), SWEEP_MS).unref();
  #closed = false;

  constructor(context: RunnerContext) {
    const peers = context.peers();
    this.#context = context;
    this.#store = new SessionStore(context);
    this.#capacity = new Capacity(context.settings);
    this.#relay = peers && new Relay(peers, this.#store, async (key) => this.#entries.get(key)?.opening);
  }

  /** The same for tools that may share a session. */
  profileOf(skill: Skill): string {
    return cached(this.#profiles, skill, () => hash('sha256', profileOf(skill) + dataNameOf(skill)));
  }

  /** Gives a promise only where the session has to be opened first. */
  of(skill: Skill, caller: Caller, secrets: GrantedSecrets | undefined): Session | Promise<Session> {
    const profile = this.profileOf(skill);
    const owner = skill.manifest.isolation === 'shared' ? '' : ownerOf(caller);
    const key = hash('sha256', `${profile} ${secrets?.identity} ${owner}`);
    const known = this.#entries.get(key);
    if (known && (known.session?.serves() ?? true)) {
      known.tools.add(skill.id);
      return known.session ?? known.opening;
    }
    // The tool's secrets have changed, so nothing will use the session that has the old ones.
    if (owner)
      this.#retireWhere((other) => other.profile === profile && other.caller === owner && other.tools.has(skill.id));
    const opening = this.#open(key, skill, caller, owner, secrets);
    const entry: Entry = { profile, caller: owner, tools: new Set([skill.id]), opening, session: undefined };
    this.#entries.set(key, entry);
    opening.then(
      (session) => (entry.session = session),
      () => this.#entries.get(key) === entry && this.#entries.delete(key),
    );
    return opening;
  }

  /** Starts a session that no call will find, for the length of `work`. */
  async whileTrying<Value>(
    skill: Skill,
    secrets: GrantedSecrets | undefined,
    work: (session: OwnSession) => Promise<Value>,
  ): Promise<Value> {
    const session = this.#create(skill, secrets);
    let value: Value | undefined;
    await this.#context.folders.whileTrying(skill, async (folders) => {
      await session.start(folders);
      value = await work(session).finally(() => session.close());
    });
    return value as Value;
  }

  /** Ends the sessions whose rights no skill has any more. */
  retain(skills: Iterable<Skill>): void {
    const profiles = new Set([...skills].flatMap((skill) => (skill.manifest.mcp ? this.profileOf(skill) : [])));
    this.#retireWhere(({ profile }) => !profiles.has(profile));
  }

  /** Ends the sessions that have been idle for too long, and those that do not fit in memory now that others have grown. */
  async sweep(): Promise<void> {
    const now = performance.now();
    this.#retireWhere(({ session }) => session?.serves() === false || now - (session?.idleSince ?? now) > IDLE_MS);
    await this.#capacity.trim();
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#sweeping);
    const entries = [...this.#entries.values()];
    await Promise.all([...this.#own].map((session) => session.close()));
    await Promise.allSettled(entries.map(async ({ opening }) => (await opening).close()));
  }

  #retireWhere(isUnwanted: (entry: Entry) => boolean): void {
    for (const [key, entry] of this.#entries) {
      if (!entry.session || !isUnwanted(entry)) continue;
      this.#entries.delete(key);
      entry.session.retire();
    }
  }

  #create(skill: Skill, secrets: GrantedSecrets | undefined): OwnSession {
    if (this.#closed) throw cancelled();
    return new OwnSession({ context: this.#context, store: this.#store, skill, secrets });
  }

  async #open(key: string, skill: Skill, caller: Caller, owner: string, secrets?: GrantedSecrets): Promise<Session> {
    const session = this.#create(skill, secrets);
    // Hosts on one machine cannot reach each other's sessions, so there each has its own.
    const id = this.#relay ? key : session.id;
    const row = await this.#store.claim({ id, session: session.id, server: dataNameOf(skill), caller: owner });
    if (this.#relay && row.session !== session.id) return this.#relay.sessionAt(row);
    this.#own.add(session);
    session.onRetire = () => void this.#store.release(row);
    void session.ended.then(() => this.#own.delete(session));
    try {
      if (!('url' in (skill.manifest.mcp?.server ?? {}))) await this.#waitForRoom(skill, session);
      const folders = await this.#context.folders.open(skill, caller);
      if (this.#closed) throw cancelled();
      await session.start(folders);
      return session;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  async #waitForRoom({ manifest, code }: Skill, session: OwnSession): Promise<void> {
    // An install may take minutes, and holds no place meanwhile.
    await code.prepare();
    const until = performance.now() + manifest.limits.queue_timeout_ms;
    while (!this.#closed && !(await this.#capacity.admit(session))) {
      if (performance.now() > until) throw new SkillError('OVERLOADED', NO_ROOM);
      await sleep(WAIT_FOR_ROOM_MS);
    }
  }
}
