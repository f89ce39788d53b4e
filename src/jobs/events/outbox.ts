import type { Settings } from '../../config/settings.js';
import type { Call, Lineage } from '../../core/call.js';
import { SkillError } from '../../core/errors.js';
import { maskWith } from '../../core/invoker-secrets.js';
import { isObject, type Json } from '../../core/json.js';
import { maskedValue } from '../../core/masked.js';
import type { Skill } from '../../core/skill.js';
import { BacklogLimit } from '../../pipeline/backlog.js';
import type { Statement } from '../../store/database.js';
import { type SubscriptionOptions, Subscriptions } from './subscriptions.js';

const MAX_EVENTS = 1000;
const MAX_EVENT_BYTES = 1024 * 1024;

export interface OutboxOptions extends SubscriptionOptions {
  settings: () => Settings;
}

/** Turns what a call emits into deliveries, which are committed together with its success. */
export class Outbox {
  readonly #backlog: BacklogLimit;
  readonly subscriptions: Subscriptions;

  constructor(options: OutboxOptions) {
    this.#backlog = new BacklogLimit(options.db, options.settings, {
      what: 'events',
      rows: 'deliveries WHERE due_at IS NOT NULL',
    });
    this.subscriptions = new Subscriptions(options);
  }

  /** Listeners that emit get more room, since only they can empty a full outbox. */
  async reserve({ caller }: Call): Promise<void> {
    await this.subscriptions.load();
    return this.#backlog.reserve(caller.door === 'trigger' ? 2 : 1);
  }

  /** `data` is JSON text. */
  stage(call: Call, { id, manifest }: Skill, name: string, data: string): void {
    if (!manifest.emits.includes(name)) {
      const quoted = JSON.stringify(name.slice(0, 100));
      throw new SkillError('FORBIDDEN', `"${id}" may not emit ${quoted}. Add it to "emits" in its skill.yaml.`);
    }
    const events = (call.attempt.events ??= []);
    const bytes = events.reduce((sum, event) => sum + event.data.length, data.length);
    if (events.length >= MAX_EVENTS || bytes > MAX_EVENT_BYTES) {
      throw new SkillError(
        'TOO_LARGE',
        `One call may emit ${MAX_EVENTS} events, of 1 MiB together. Emit an id by which the listener can fetch the rest.`,
      );
    }
    const parsed = JSON.parse(data) as Json;
    if (!isObject(parsed))
      throw new SkillError('INVALID_OUTPUT', "An event's data must be an object, since it is another skill's input.");
    if (maskWith(call.invokerSecrets, call.attempt.secrets?.maskJson(parsed) ?? parsed) !== parsed)
      throw maskedValue(`The data of the event "${name}"`);
    events.push({ name, data: JSON.stringify(parsed) });
  }

  deliveriesOf(call: Call): Statement[] {
    const lineage: Lineage = {
      parentId: call.id,
      traceId: call.traceId,
      traceparent: call.traceparent,
      chain: [],
      eventHops: (call.lineage?.eventHops ?? 0) + 1,
    };
    const now = Date.now();
    const each = (call.attempt.events ?? [])
      .flatMap((event) => this.subscriptions.listenersOf(event.name).map((skill) => ({ ...event, skill })))
      .map(({ name, skill, data }, index) => [
        `${call.id}-${index}`,
        name,
        skill,
        data,
        JSON.stringify(lineage),
        now,
        now,
      ]);
    const sql = `INSERT INTO deliveries (id, source, skill, input, lineage, created_at, due_at) VALUES (?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT DO NOTHING`;
    return each.length > 0 ? [{ sql, each }] : [];
  }
}
