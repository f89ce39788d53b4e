import { hash } from 'node:crypto';
import { type Caller, ownerOf } from '../../core/caller.js';
import { DAY_MS } from '../../core/durations.js';
import { messageOf } from '../../core/errors.js';
import type { SqlValue, Statement } from '../../store/database.js';
import { LeasedQueue } from '../../store/leased-queue.js';
import type { CommandCall } from './commands/interpretation.js';
import type { ButtonClick, Incoming, Outlet, ReplyRoute } from './message.js';
import type { ChatOptions } from './options.js';
import type { ChatPlatform } from './platforms/names.js';
import { Seal } from './seal.js';

/** What a message was taken to mean when it first came. A later delivery, edited or not, never changes it. */
export type Task =
  | { kind: 'say'; text: string }
  | CommandCall
  | { kind: 'ask'; text: string }
  | Pick<ButtonClick, 'kind' | 'callId' | 'decision'>;

export interface ChatJob {
  caller: Caller;
  task: Task;
  route: ReplyRoute | undefined;
  private: boolean;
  prefix: string;
}

export interface Entry extends ChatJob {
  id: string;
  platform: ChatPlatform;
  callId: string | undefined;
  /** The call for which the notice that it waits for a person has been sent. */
  announced: string | undefined;
}

/** All that stays of a message once it is answered, for `status`. */
export interface Receipt {
  /** As `ownerOf` gives it. */
  callerId: string;
  /** The channel that could read the answer. Undefined for a private one. */
  audience?: string | undefined;
  template?: string | undefined;
  /** Only where no call holds it. */
  answer?: string | undefined;
}

type Work = (entry: Entry, outlet: Outlet) => Promise<void>;

interface InboxRow {
  id: string;
  platform: ChatPlatform;
  sealed: string;
  done: number;
  call_id: string | null;
  announced: string | null;
}

/** As long as a call's key and result are kept. */
const KEEP_MS = 7 * DAY_MS;
const AT_ONCE = 256;

const MESSAGES = { name: 'chat_inbox', pending: 'done = 0', order: ['received_at'] };
/** False while a message only waits for its call. */
const HAS_NEWS = `NOT EXISTS (SELECT 1 FROM calls WHERE calls.id = chat_inbox.call_id AND (
  status IN ('queued', 'running') OR (status = 'waiting' AND coalesce(waits_for, calls.id) = chat_inbox.announced)))`;

export function entryId(platform: ChatPlatform, { bot, id }: Incoming): string {
  return hash('sha256', JSON.stringify([platform, bot, id])).slice(0, 32);
}

export function audienceOf({
  caller: { chat },
  private: isPrivate,
}: Pick<ChatJob, 'caller' | 'private'>): string | undefined {
  return isPrivate ? undefined : `${chat?.platform} ${chat?.channel}`;
}

/** One row holds both a message's id and its job, so that no crash can keep one without the other. */
export class Inbox {
  readonly queue: LeasedQueue<InboxRow>;
  readonly #options: ChatOptions;
  /** `errand` is the stored name of the job. */
  readonly #seal: Seal<{ errand?: ChatJob; receipt: Receipt }>;

  /** The queue calls `work` on each entry that can make progress, for the platforms that can deliver replies. */
  constructor(options: ChatOptions, outlets: ReadonlyMap<ChatPlatform, Outlet>, work: Work) {
    this.#options = options;
    this.#seal = new Seal(options.key);
    this.queue = new LeasedQueue(options, MESSAGES, {
      fill: () => this.#takeNews(new Map(outlets), work),
      onError: (id, error) =>
        options.log({ level: 'warn', message: `Chat message ${id} must wait: ${messageOf(error)}` }),
    });
  }

  /** False for a message that has come before. */
  async add(entry: Entry): Promise<boolean> {
    const { id, platform, callId: _callId, announced: _announced, ...job } = entry;
    const { lease } = this.#options;
    const sql = `INSERT INTO chat_inbox (id, platform, received_at, sealed, owner) VALUES (?, ?, ?, ?, ?)
      ON CONFLICT DO NOTHING RETURNING id`;
    const params = [
      id,
      platform,
      Date.now(),
      this.#seal.close(id, { errand: job, receipt: receiptOf(entry) }),
      lease.owner,
    ];
    return (await lease.take([{ sql, params, required: true }], { sync: true })) !== undefined;
  }

  /** At once, since a call that fails with no effect frees its key, and could then be submitted again. */
  async noteCall(entry: Entry, callId: string): Promise<void> {
    entry.callId = callId;
    await this.#options.db.write([
      { sql: 'UPDATE chat_inbox SET call_id = ? WHERE id = ?', params: [callId, entry.id] },
    ]);
  }

  /** Lets go of the entry. `posts` are committed with it, or not at all if another server has taken it over. */
  async release({ id, announced }: Entry, posts: Statement[]): Promise<void> {
    await this.#write(id, { announced: announced ?? null }, posts);
  }

  /** Like `release`, and forgets the input and the reply address. */
  async finish(entry: Entry, answer: string, posts: Statement[]): Promise<void> {
    const kept = entry.callId === undefined && entry.task.kind !== 'say' ? answer : undefined;
    const sealed = this.#seal.close(entry.id, { receipt: { ...receiptOf(entry), answer: kept } });
    await this.#write(entry.id, { done: 1, sealed }, posts);
  }

  /** By a message's own id, or its call's. */
  async find(id: string): Promise<(Receipt & { done: boolean; callId: string | undefined }) | undefined> {
    const [row] = await this.#options.db.read<InboxRow>('SELECT * FROM chat_inbox WHERE id = ? OR call_id = ?', [
      id,
      id,
    ]);
    const receipt = row && this.#seal.open(row)?.receipt;
    return receipt && { ...receipt, done: row.done === 1, callId: row.call_id ?? undefined };
  }

  /** A call may wait for approval for longer, and keeps its entry meanwhile. */
  async prune(): Promise<void> {
    const sql = `DELETE FROM chat_inbox WHERE received_at < ? AND (done = 1 OR NOT EXISTS (
      SELECT 1 FROM calls WHERE calls.id = chat_inbox.call_id))`;
    await this.#options.db.write([{ sql, params: [Date.now() - KEEP_MS] }]);
  }

  async #takeNews(outlets: ReadonlyMap<ChatPlatform, Outlet>, work: Work): Promise<void> {
    if (outlets.size === 0) return;
    const params = [...outlets.keys()];
    const where = `${HAS_NEWS} AND platform IN (${params.map(() => '?').join()})`;
    await this.queue.take({ where, params, limit: AT_ONCE - this.queue.size }, async (row) => {
      const { id, platform } = row;
      const job = this.#seal.open(row)?.errand;
      const progress = { callId: row.call_id ?? undefined, announced: row.announced ?? undefined };
      if (job) return work({ ...job, id, platform, ...progress }, outlets.get(platform) as Outlet);
      this.#options.log({
        level: 'error',
        message: `Chat message ${id} was stored under another key, and is dropped.`,
      });
      await this.#write(id, { done: 1 }, []);
    });
  }

  async #write(id: string, values: Record<string, SqlValue>, posts: Statement[]): Promise<void> {
    await this.#options.db.write([{ ...this.queue.release(id, values), required: true }, ...posts]);
  }
}

function receiptOf(job: ChatJob): Receipt {
  const { caller, task } = job;
  return {
    callerId: ownerOf(caller),
    audience: audienceOf(job),
    template: task.kind === 'call' ? task.template : undefined,
  };
}
