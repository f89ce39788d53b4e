import { poolOf } from '../../../catalog/worker-pool.js';
import type { Call } from '../../../core/call.js';
import { ownerOf } from '../../../core/caller.js';
import { cancelled } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import type { Skill } from '../../../core/skill.js';
import { Answered } from '../../../pipeline/stage.js';
import { queueIsFull } from './failures.js';
import type { Report } from './message-bus.js';
import type { NodeContext } from './parts.js';
import { SentCall } from './sent-call.js';

/** The direct calls that this node has sent to workers. */
export class Sender {
  readonly #node: NodeContext;
  readonly #sent = new Map<string, SentCall>();
  readonly #countBySkill = new Map<string, number>();
  /** By pool and caller. */
  readonly #lines = new Map<string, Set<SentCall>>();

  constructor(node: NodeContext) {
    this.#node = node;
  }

  /** Ends with `Answered`, or with the reason why nothing ran. */
  async send(skill: Skill, call: Call): Promise<never> {
    const { redis, registry, settings, slots, placement } = this.#node;
    if (call.cancellation.reason) throw cancelled();
    if (redis.client.status !== 'ready') throw redis.unavailable();
    const count = this.#countBySkill.get(skill.id) ?? 0;
    if (count >= settings().limits.queue + registry.slotsOf(poolOf(skill))) throw queueIsFull(skill);
    const lineName = `${poolOf(skill)} ${ownerOf(call.caller)}`;
    const line = this.#lines.get(lineName) ?? new Set();
    const sent = new SentCall(this.#node, skill, call, line);
    this.#lines.set(lineName, line.add(sent));
    this.#sent.set(call.id, sent);
    this.#countBySkill.set(skill.id, count + 1);
    call.away = true;
    let recordedElsewhere = false;
    try {
      const parentId = call.lineage?.chain.length ? call.lineage.parentId : undefined;
      const { result, journalled } = await (slots && parentId ? slots.lend(parentId, sent.outcome()) : sent.outcome());
      recordedElsewhere = journalled;
      call.attempts = result.replayed ? 0 : result.attempts;
      if (call.attempts > 0) placement.noteDuration(skill, result.duration_ms);
      throw new Answered(result);
    } finally {
      call.away = recordedElsewhere;
      this.#sent.delete(call.id);
      line.delete(sent);
      if (line.size === 0) this.#lines.delete(lineName);
      const left = (this.#countBySkill.get(skill.id) ?? 1) - 1;
      if (left === 0) this.#countBySkill.delete(skill.id);
      else this.#countBySkill.set(skill.id, left);
    }
  }

  receive(report: Report): void {
    if (report.type === 'holding') {
      for (const id of report.ids) this.#sent.get(id)?.heard();
      return;
    }
    const sent = this.#sent.get(report.id);
    if (report.type === 'answer') sent?.answered(report.answer);
    else if (report.type === 'progress') sent?.call.onProgress?.(report.progress);
    else if (report.type === 'log') sent?.call.onLog?.(report.entry);
    else {
      const { id, from, question } = report;
      const respond = (content: JsonObject): Promise<unknown> =>
        this.#node.bus.report(from, { type: 'response', id, question, content });
      void sent?.call.onElicit?.(report.content).then(respond, () => respond({ action: 'cancel' }));
    }
  }
}
