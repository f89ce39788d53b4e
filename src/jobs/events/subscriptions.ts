import type { Releases } from '../../catalog/releases/releases.js';
import { HOUR_MS } from '../../core/durations.js';
import { messageOf } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import { append } from '../../core/maps.js';
import type { Database, Statement } from '../../store/database.js';
import type { Mirror } from '../../store/mirror.js';

/** After this, a listener whose folder is missing counts as removed on purpose. */
const AWAY_MS = 24 * HOUR_MS;

interface Subscription {
  events: string[];
  /** When its folder was first missed. */
  goneAt: number | null;
}

interface Row {
  skill: string;
  events: string;
  gone_at: number | null;
}

export interface SubscriptionOptions {
  db: Database;
  log: Log;
  releases: Releases;
  clustered: boolean;
  mirror: Mirror | undefined;
}

/**
 * Who listens for each event. A listener that is broken or missing keeps its events, so that they are delivered once
 * it is back, or become dead letters. The store remembers it for processes that start meanwhile.
 */
export class Subscriptions {
  readonly #options: SubscriptionOptions;
  #bySkill = new Map<string, Subscription>();
  #byEvent = new Map<string, string[]>();
  /** Undefined until the store has been read. */
  #stored: Map<string, string> | undefined;
  #loading: Promise<void> | undefined;

  constructor(options: SubscriptionOptions) {
    this.#options = options;
    this.#refresh();
    options.releases.onChange(() => this.#refresh());
    // A call that may emit tries again, and is refused if that fails.
    this.load().catch(() => {});
  }

  listenersOf(event: string): string[] {
    return (this.#byEvent.get(event) ?? []).filter((id) => !hasLapsed(this.#bySkill.get(id)));
  }

  load(): Promise<void> {
    return (this.#loading ??= this.#read().catch((error: unknown) => {
      this.#loading = undefined;
      throw error;
    }));
  }

  async close(): Promise<void> {
    await this.#loading?.catch(() => {});
  }

  async #read(): Promise<void> {
    const rows = await this.#options.db.read<Row>('SELECT skill, events, gone_at FROM subscriptions');
    this.#stored = new Map();
    for (const { skill, events, gone_at } of rows) {
      const subscription = { events: JSON.parse(events) as string[], goneAt: gone_at };
      this.#bySkill.set(skill, subscription);
      this.#stored.set(skill, JSON.stringify(subscription));
    }
    this.#refresh();
  }

  #refresh(): void {
    const earlier = this.#bySkill;
    const found = new Map<string, Subscription>();
    for (const [id, { events, goneAt }] of earlier) found.set(id, { events, goneAt: goneAt ?? Date.now() });
    for (const { current } of this.#options.releases.all()) {
      const { id, skill, events = [] } = current;
      const kept = skill ? [] : (earlier.get(id)?.events ?? []);
      found.set(id, { events: [...new Set([...kept, ...events])], goneAt: null });
    }
    this.#bySkill = new Map([...found].filter(([, each]) => each.events.length > 0 && !hasLapsed(each)));
    this.#byEvent = new Map();
    for (const [id, { events }] of this.#bySkill) for (const event of events) append(this.#byEvent, event, id);
    this.#save();
  }

  #save(): void {
    const { db, log, clustered, mirror } = this.#options;
    const stored = this.#stored;
    // An author's own folders are not the cluster's skills.
    if (!stored || (clustered && !mirror)) return;
    const wanted = new Map(Array.from(this.#bySkill, ([id, each]) => [id, JSON.stringify(each)]));
    const changed = [...new Set([...stored.keys(), ...wanted.keys()])].filter(
      (id) => stored.get(id) !== wanted.get(id),
    );
    if (changed.length === 0) return;
    this.#stored = wanted;
    db.write(changed.map((id) => statementFor(id, this.#bySkill.get(id)))).catch((error: unknown) => {
      for (const id of changed) this.#stored?.set(id, 'unknown');
      log({ level: 'warn', message: `Could not record which skills listen for events: ${messageOf(error)}` });
    });
  }
}

function hasLapsed(subscription: Subscription | undefined): boolean {
  return Date.now() - (subscription?.goneAt ?? Infinity) > AWAY_MS;
}

function statementFor(id: string, subscription: Subscription | undefined): Statement {
  if (!subscription) return { sql: 'DELETE FROM subscriptions WHERE skill = ?', params: [id] };
  const sql = `INSERT INTO subscriptions (skill, events, gone_at) VALUES (?, ?, ?)
    ON CONFLICT (skill) DO UPDATE SET events = excluded.events, gone_at = excluded.gone_at`;
  return { sql, params: [id, JSON.stringify(subscription.events), subscription.goneAt] };
}
