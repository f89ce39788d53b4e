import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CallRecord } from '../../core/call-record.js';
import { SkillError } from '../../core/errors.js';
import type { Statement } from '../../store/database.js';
import { findCall } from '../../telemetry/call-queries.js';
import type { Acknowledgement } from './acknowledgement.js';
import { approvalRequest, decide } from './approvals.js';
import type { CommandCall } from './commands/interpretation.js';
import { renderResult } from './commands/render.js';
import { cutToFit } from './cut.js';
import { FreeText } from './free-text.js';
import type { Entry, Inbox } from './inbox.js';
import type { ChatMessage, Outlet } from './message.js';
import type { ChatContext } from './options.js';
import type { Outbox } from './outbox.js';
import { describeCall } from './status.js';

/** How many of a platform's limited posts the notice that a call waits may use. The result gets the rest. */
const NOTICE_POSTS = 2;

interface JobContext {
  entry: Entry;
  outlet: Outlet;
  /** Only while the message that has just come is yet to be acknowledged. */
  ack?: Acknowledgement | undefined;
}

/** Takes an entry of the inbox as far as it can go now. Every step may safely be taken again after a crash. */
export class JobRunner {
  readonly freeText: FreeText;
  readonly #options: ChatContext;
  readonly #inbox: Inbox;
  readonly #outbox: Outbox;

  constructor(options: ChatContext, inbox: Inbox, outbox: Outbox) {
    this.#options = options;
    this.#inbox = inbox;
    this.#outbox = outbox;
    this.freeText = new FreeText(options.services.agent);
  }

  async advance(context: JobContext): Promise<void> {
    const { caller, task } = context.entry;
    if (task.kind === 'call') return this.#follow(context, task);
    if (task.kind === 'say') return this.#finish(context, { text: task.text });
    if (task.kind === 'click') return this.#finish(context, await decide(this.#options, caller, task));
    return this.#finish(context, { text: await this.freeText.answer(caller, task.text, sessionOf(context.entry)) });
  }

  async #follow(context: JobContext, { skill, input, template }: CommandCall): Promise<void> {
    const { entry, ack } = context;
    let { callId } = entry;
    if (callId === undefined) {
      const request = { skill, input, caller: entry.caller, sessionId: sessionOf(entry) };
      const accepted = await this.#options.services.submit({ ...request, idempotencyKey: `chat-${entry.id}` });
      if (!accepted.ok) {
        const { code, message, details } = accepted.error;
        // After trouble with the store, only another try under its key can tell whether the call was stored.
        const shuttingDown = code === 'OVERLOADED' && details.limit === undefined;
        if (code === 'STORE_UNAVAILABLE' || shuttingDown) throw new SkillError(code, message);
        return this.#finish(context, { text: renderResult(accepted, template) });
      }
      await this.#inbox.noteCall(entry, (callId = accepted.call_id));
    }
    const record = await this.#await(callId, ack);
    if (!record) return this.#finish(context, { text: `Call ${callId} has left the log, and its result with it.` });
    if (record.status === 'done') return this.#finish(context, { text: describeCall(record, template) });
    return this.#inbox.release(entry, record.status === 'waiting' ? await this.#announce(context, record) : []);
  }

  /** The store is asked, not the call path, since another machine may run the call. */
  async #await(callId: string, ack: Acknowledgement | undefined): Promise<CallRecord | undefined> {
    for (let pauseMs = 4; ; pauseMs = Math.min(pauseMs * 2, 100)) {
      const record = await findCall(this.#options.db, callId);
      const remainingMs = ack?.remainingMs ?? 0;
      if ((record?.status !== 'queued' && record?.status !== 'running') || remainingMs <= pauseMs) return record;
      await sleep(pauseMs);
    }
  }

  /** Tells the person that their call waits, once, and asks the approvers each time that it does. */
  async #announce(context: JobContext, record: CallRecord): Promise<Statement[]> {
    const { entry, outlet } = context;
    const cause = record.waits_for ?? record.call_id;
    const posts: Statement[] = [];
    const platform = this.#options.settings().chat?.[entry.platform];
    const channel = platform && 'approval_channel' in platform ? platform.approval_channel : undefined;
    const address = channel === undefined ? undefined : outlet.channelAddress?.(channel);
    const request = address && (await approvalRequest(this.#options, entry.caller, record, outlet));
    if (request)
      posts.push(this.#outbox.add(`${cause}-request`, entry.platform, { address, message: request, callId: cause }));
    if (entry.announced === undefined) {
      const text = `${describeCall(record, undefined)} ${statusHint(entry)}`;
      posts.push(...this.#tell(context, { text, private: entry.private }, 'notice'));
    }
    entry.announced = cause;
    return posts;
  }

  async #finish(context: JobContext, answer: Pick<ChatMessage, 'text'> & Partial<ChatMessage>): Promise<void> {
    const { entry, outlet } = context;
    const message = cutToFit({ private: entry.private, ...answer }, outlet, entry.callId);
    const posts = this.#tell(context, message, 'answer');
    // A notice that is still being tried must not come after the answer.
    if (entry.announced !== undefined) posts.push(this.#outbox.remove(`${entry.id}-notice`));
    await this.#inbox.finish(entry, message.text, posts);
  }

  /** An acknowledgement is sent before that is stored, so a crash may repeat it but not lose it. */
  #tell({ entry, ack }: JobContext, message: ChatMessage, purpose: 'notice' | 'answer'): Statement[] {
    const { id, platform, route, callId, announced } = entry;
    if (ack?.offer(message, { canGoLater: route !== undefined }) || !route) return [];
    const all = route.maxPosts;
    const forNotice = Math.min(NOTICE_POSTS, (all ?? Infinity) - 1);
    const share = purpose === 'notice' ? forNotice : (all ?? 0) - (announced === undefined ? 0 : forNotice);
    const maxPosts = all === undefined ? undefined : share;
    return [this.#outbox.add(`${id}-${purpose}`, platform, { ...route, maxPosts, message, callId })];
  }
}

export function statusHint({ prefix, callId, id }: Pick<Entry, 'prefix' | 'callId' | 'id'>): string {
  return `To see how it went, send: ${prefix}status ${callId ?? id}`;
}

/** One person in one channel is one session. */
function sessionOf({ caller }: Entry): string {
  return `chat-${hash('sha256', JSON.stringify(caller.chat)).slice(0, 32)}`;
}
