import { setTimeout as sleep } from 'node:timers/promises';
import { DAY_MS } from '../../core/durations.js';
import { SkillError } from '../../core/errors.js';
import { type Repeating, repeat } from '../../store/repeat.js';
import { AckLimit } from './ack-limit.js';
import { Acknowledgement } from './acknowledgement.js';
import { type Entry, entryId, Inbox } from './inbox.js';
import { JobRunner, statusHint } from './job-runner.js';
import type { ChatMessage, Incoming, Outlet } from './message.js';
import type { ChatContext } from './options.js';
import { Outbox } from './outbox.js';
import type { ChatPlatform } from './platforms/names.js';
import { readJob } from './read-job.js';
import { bindSignature, pruneSignatures } from './signatures.js';

const POLL_MS = 200;
const PRUNE_EVERY_MS = 600_000;
/** Longer than any platform goes on redelivering, and shorter than the inbox remembers. */
const MAX_AGE_MS = DAY_MS;
/** For each of the last steps of a shutdown. What is left then waits in the store for the next server. */
const LAST_STEP_MS = 3000;

/** Takes in the messages of every platform, and sees each through to its reply. */
export class ChatProcessor {
  readonly #options: ChatContext;
  readonly #outlets = new Map<ChatPlatform, Outlet>();
  readonly #inbox: Inbox;
  readonly #outbox: Outbox;
  readonly #runner: JobRunner;
  readonly #ackLimit = new AckLimit();
  readonly #chores: Repeating[];
  /** Messages that are being stored, so that a duplicate arriving meanwhile gets the same outcome. */
  readonly #adding = new Map<string, Promise<boolean>>();
  #closed = false;

  constructor(options: ChatContext) {
    const { log } = options;
    this.#options = options;
    this.#inbox = new Inbox(options, this.#outlets, (entry, outlet) => this.#advance(entry, outlet));
    this.#outbox = new Outbox(options, this.#outlets);
    this.#runner = new JobRunner(options, this.#inbox, this.#outbox);
    // Read now, so that the first message does not wait for it. That message reports a failure.
    options.services.commands.list().catch(() => {});
    this.#chores = [
      repeat({ what: 'follow chat commands', everyMs: POLL_MS, log }, () => this.#poll()),
      repeat({ what: 'prune chat messages', everyMs: PRUNE_EVERY_MS, log }, () => this.prune()),
    ];
  }

  get dir(): string {
    return this.#options.dir;
  }

  /** Without an outlet, a platform's messages and replies wait in the store. */
  setOutlet(platform: ChatPlatform, outlet: Outlet | undefined): void {
    if (outlet) this.#outlets.set(platform, outlet);
    else this.#outlets.delete(platform);
  }

  /** Resolves once the message is stored, with what its acknowledgement should say. */
  async receive(platform: ChatPlatform, incoming: Incoming): Promise<ChatMessage | undefined> {
    const receivedAt = performance.now();
    const options = this.#options;
    const settings = options.settings().chat?.[platform];
    const outlet = this.#outlets.get(platform);
    if (this.#closed || !settings || !outlet) {
      throw new SkillError('OVERLOADED', `This server has stopped taking messages from ${platform}. Nothing ran.`);
    }
    if (Date.now() - (incoming.sentAt ?? Infinity) > MAX_AGE_MS) {
      options.log({ level: 'warn', message: `A message from ${platform} was over a day old, and ran nothing.` });
      return undefined;
    }
    const job = await readJob(incoming, { options, inbox: this.#inbox, platform, settings });
    const entry: Entry = {
      ...job,
      id: entryId(platform, incoming),
      platform,
      callId: undefined,
      announced: undefined,
    };
    const say = (text: string): ChatMessage => ({ text, private: entry.private });
    const meanwhile = (): ChatMessage => say(entry.route ? 'Working on it…' : `Working on it. ${statusHint(entry)}`);

    let reply: ChatMessage | Promise<ChatMessage> | undefined;
    const isNew = await this.#addOnce(entry, async () => {
      if (!incoming.answersInAck) return this.#advance(entry, outlet);
      const canFollow = entry.route !== undefined && entry.task.kind !== 'say';
      if (canFollow && this.#ackLimit.burstLeftMs > 0) {
        reply = meanwhile();
        return;
      }
      const ack = new Acknowledgement(receivedAt, settings.quick_ms, meanwhile);
      reply = ack.message;
      if (canFollow && (await this.#provesBurst(ack))) return;
      return this.#advance(entry, outlet, ack);
    });
    if (isNew) return reply;
    // Whoever replays a request reads its acknowledgement, so that never holds the result.
    return incoming.answersInAck && !entry.route
      ? say(`This message has come before. ${statusHint(entry)}`)
      : undefined;
  }

  bindSignature(signature: string, bodyDigest: string): Promise<boolean> {
    return bindSignature(this.#options.db, signature, bodyDigest);
  }

  async prune(): Promise<void> {
    await Promise.all([this.#inbox.prune(), this.#outbox.prune(), pruneSignatures(this.#options.db)]);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const chore of this.#chores) chore.stop();
    void this.#outbox.queue.stop();
    this.#runner.freeText.stop();
    for (const { queue } of [this.#inbox, this.#outbox]) {
      const lastRound = queue.poll().then(() => queue.drain());
      await Promise.race([lastRound.catch(() => {}), sleep(LAST_STEP_MS, undefined, { ref: false })]);
    }
  }

  async #addOnce(entry: Entry, start: () => Promise<void>): Promise<boolean> {
    const { id } = entry;
    const { queue } = this.#inbox;
    if (queue.running(id)) return Promise.resolve(this.#adding.get(id)).then(() => false);
    const adding = this.#inbox.add(entry);
    this.#adding.set(id, adding);
    // A message that could not be stored is let go of at once, or its redelivery would pass for a repeat.
    const work = adding.then(
      (isNew) => (isNew ? start() : undefined),
      () => {},
    );
    void queue.run({ id }, () => work);
    return adding.finally(() => this.#adding.delete(id));
  }

  /** Messages that are still being stored may be the rest of a burst, and work begun now would hold them up. */
  async #provesBurst(ack: Acknowledgement): Promise<boolean> {
    this.#ackLimit.join(ack);
    while (this.#adding.size > 0 && ack.remainingMs > 0) await Promise.allSettled(this.#adding.values());
    return this.#ackLimit.burstLeftMs > 0;
  }

  /** In a burst, acknowledgements come first, and the work starts after it. */
  async #poll(): Promise<void> {
    const { burstLeftMs } = this.#ackLimit;
    if (burstLeftMs > 0) await sleep(burstLeftMs, undefined, { ref: false });
    if (!this.#closed) await this.#inbox.queue.poll();
  }

  async #advance(entry: Entry, outlet: Outlet, ack?: Acknowledgement): Promise<void> {
    await this.#runner.advance({ entry, outlet, ack });
    this.#outbox.queue.wake();
  }
}
