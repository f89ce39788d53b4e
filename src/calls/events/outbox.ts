import type { ProjectParts } from '../../catalog/parts.js';
import type { Call, Lineage } from '../../skill/call.js';
import { SkillError } from '../../skill/errors.js';
import { isObject, type Json } from '../../skill/json.js';
import type { Skill } from '../../skill/skill.js';
import type { Statement } from '../../store/database.js';
import { Backlog } from '../backlog.js';

const MAX_EVENTS = 1000;
const MAX_EVENT_BYTES = 1024 * 1024;

/** Turns what a call emits into deliveries, which are committed together with its success. */
export class Outbox {
  readonly #parts: ProjectParts;
  readonly #backlog: Backlog;
  /** The events that start each skill. */
  #heard = new Map<string, string[]>();
  #subscribers = new Map<string, Set<string>>();

  constructor(parts: ProjectParts) {
    this.#parts = parts;
    this.#backlog = new Backlog(parts.db, parts.settings, {
      what: 'events',
      rows: 'deliveries WHERE due_at IS NOT NULL',
    });
    this.#findSubscribers();
    parts.releases.onChange(() => this.#findSubscribers());
  }

  /** Listeners that emit get more room, since only they can empty a full outbox. */
  reserve({ caller }: Call): Promise<void> {
    return this.#backlog.reserve(caller.door === 'trigger' ? 2 : 1);
  }

  /** `data` is JSON text. */
  stage(call: Call, { id, manifest }: Skill, name: string, data: string): void {
    if (!manifest.emits.includes(name)) {
      const quoted = JSON.stringify(name.slice(0, 100));
      throw new SkillError('FORBIDDEN', `"${id}" may not emit ${quoted}. Add it to "emits" in its skill.yaml.`);
    }
    const events = (call.events ??= []);
    const bytes = events.reduce((sum, event) => sum + event.data.length, data.length);
    if (events.length >= MAX_EVENTS || bytes > MAX_EVENT_BYTES) {
      throw new SkillError(
        'TOO_LARGE',
        `One call may emit ${MAX_EVENTS} events, of 1 MiB together. Emit an id by which the listener can fetch the rest.`,
      );
    }
    const parsed = JSON.parse(data) as Json;
    const masked = call.secrets ? call.secrets.maskJson(parsed) : parsed;
    if (!isObject(masked))
      throw new SkillError('INVALID_OUTPUT', "An event's data must be an object, since it is another skill's input.");
    events.push({ name, data: JSON.stringify(masked) });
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
    const each = (call.events ?? [])
      .flatMap((event) => Array.from(this.#subscribers.get(event.name) ?? [], (skill) => ({ ...event, skill })))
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

  /** A listener that an edit has broken keeps its events, so that they are there once it is mended. */
  #findSubscribers(): void {
    const earlier = this.#heard;
    this.#heard = new Map();
    this.#subscribers = new Map();
    for (const { current } of this.#parts.releases.all()) {
      const { id, skill } = current;
      const events = skill?.manifest.triggers.flatMap((each) => ('event' in each ? each.event : [])) ?? earlier.get(id);
      if (!events?.length) continue;
      this.#heard.set(id, events);
      for (const event of events)
        this.#subscribers.set(event, (this.#subscribers.get(event) ?? new Set<string>()).add(id));
    }
  }
}
