import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cancellation, type CancelReason } from '../../../core/cancellation.js';
import { storedResult } from '../../../core/invoker-secrets.js';
import type { JsonObject } from '../../../core/json.js';
import { groupBy } from '../../../core/maps.js';
import { unsealInput } from '../../../secrets/sealed-input.js';
import { type Repeating, repeat } from '../../../store/repeat.js';
import { type Answer, type Envelope, runEnvelope } from './envelope.js';
import type { Response } from './message-bus.js';
import type { NodeContext } from './parts.js';

const BEAT_MS = 500;
/** A sender that has not been listening for this many heartbeats is considered dead. */
const MISSED_BEATS = 6;
const ANSWER_TRIES = 6;
/** The sender withdraws a call at its deadline. The one in the envelope is for a sender that died, and has another clock. */
const CLOCK_SKEW_MS = 5000;
const KEEP_RESULT_MS = 60_000;

/** Those that an MCP server has put to the caller, each with what takes its answer. */
type Questions = Map<string, (content: JsonObject) => void>;

interface Held {
  envelope: Envelope;
  cancellation: Cancellation;
  missedBeats: number;
  questions: Questions;
  answered: Promise<void>;
}

/** Runs the direct calls that other nodes have sent, and sends those nodes heartbeats for them. */
export class Receiver {
  readonly #node: NodeContext;
  readonly #held = new Map<string, Held>();
  readonly #beating: Repeating;

  constructor(node: NodeContext) {
    this.#node = node;
    this.#beating = repeat({ what: 'report to other nodes', everyMs: BEAT_MS, log: node.log }, () => this.#beat());
  }

  run(envelope: Envelope): void {
    if (this.#held.has(envelope.id) || Date.now() > envelope.deadline + CLOCK_SKEW_MS) return;
    const cancellation = new Cancellation();
    const questions: Questions = new Map();
    const answered = this.#answer(envelope, cancellation, questions).finally(() => this.#held.delete(envelope.id));
    this.#held.set(envelope.id, { envelope, cancellation, missedBeats: 0, questions, answered });
  }

  cancel(callId: string, reason: CancelReason): void {
    this.#held.get(callId)?.cancellation.cancel(reason);
  }

  respond({ id, question, content }: Response): void {
    this.#held.get(id)?.questions.get(question)?.(content);
  }

  /** Waits for the last answers to leave. */
  async close(): Promise<void> {
    await Promise.all(Array.from(this.#held.values(), ({ answered }) => answered));
    this.#beating.stop();
  }

  async #answer(envelope: Envelope, cancellation: Cancellation, questions: Questions): Promise<void> {
    const { bus, slots, executor, lease } = this.#node;
    const { id, from } = envelope;
    const onElicit = (content: JsonObject): Promise<JsonObject> =>
      new Promise((resolve) => {
        const question = randomUUID();
        questions.set(question, resolve);
        void bus
          .report(from, { type: 'question', id, from: lease.owner, question, content })
          .then((heard) => heard || resolve({ action: 'cancel' }));
      });
    slots?.occupy(1);
    const answer = await runEnvelope(this.#node.journal.key, executor(), envelope, {
      cancellation,
      onProgress: envelope.wantsProgress
        ? (progress) => void bus.report(from, { type: 'progress', id, progress })
        : undefined,
      onElicit: envelope.elicits ? onElicit : undefined,
      onLog: envelope.wantsLogs ? (entry) => void bus.report(from, { type: 'log', id, entry }) : undefined,
    });
    const deliver = (): Promise<boolean | undefined> => bus.report(from, { type: 'answer', id, answer });
    const delivering = deliver();
    slots?.occupy(-1);
    if (await delivering) return;
    await this.#keep(envelope, answer);
    for (let tries = 1; tries < ANSWER_TRIES && !(await sleep(BEAT_MS).then(deliver)); tries++);
  }

  /** The row of a call without a key holds no result, and is now the only way to the sender. */
  async #keep({ id, sealed }: Envelope, { result, journalled }: Answer): Promise<void> {
    if (!journalled) return;
    const sql =
      "UPDATE calls SET result = ?, keep_until = ? WHERE id = ? AND owner = ? AND status = 'done' AND result IS NULL";
    const secrets = unsealInput(this.#node.journal.key, id, sealed).request?.invokerSecrets;
    const params = [
      JSON.stringify(storedResult(secrets, result)),
      Date.now() + KEEP_RESULT_MS,
      id,
      this.#node.lease.owner,
    ];
    await this.#node.journal.persist([{ sql, params }], false);
  }

  async #beat(): Promise<void> {
    const bySender = groupBy(this.#held.values(), ({ envelope }) => envelope.from);
    await Promise.all(Array.from(bySender, ([sender, calls]) => this.#tell(sender, calls)));
  }

  async #tell(sender: string, calls: Held[]): Promise<void> {
    const heard = await this.#node.bus.report(sender, {
      type: 'holding',
      ids: calls.map(({ envelope }) => envelope.id),
    });
    for (const held of calls) {
      held.missedBeats = heard === false ? held.missedBeats + 1 : 0;
      // A keyed call runs on, since a repeat at any node can have its result.
      if (held.missedBeats >= MISSED_BEATS && held.envelope.request.idempotencyKey === undefined)
        held.cancellation.cancel('disconnected');
    }
  }
}
