import type { CallRequest } from '../../skill/call.js';
import { asSkillError, SkillError } from '../../skill/errors.js';
import type { Failure } from '../../skill/result.js';
import type { Settings } from '../../skill/settings.js';
import type { Database } from '../../store/database.js';
import type { Switchboard } from '../switchboard.js';

const COUNT_FRESH_MS = 500;

/** Accepts async calls while the project's queue has room. */
export class JobQueue {
  readonly #db: Database;
  readonly #switchboard: Switchboard;
  readonly #settings: () => Settings;
  #counting: Promise<void> | undefined;
  #countedAt = 0;
  #queued = 0;

  constructor(db: Database, switchboard: Switchboard, settings: () => Settings) {
    this.#db = db;
    this.#switchboard = switchboard;
    this.#settings = settings;
  }

  async submit(request: CallRequest): Promise<{ ok: true; call_id: string } | Failure> {
    return this.#switchboard.submit(request, await this.#reserve().catch(asSkillError));
  }

  // Counting takes as long as the queue is, so submissions in between are added to the last count.
  async #reserve(): Promise<SkillError | undefined> {
    if (Date.now() - this.#countedAt > COUNT_FRESH_MS) {
      this.#countedAt = Date.now();
      this.#counting = this.#count();
    }
    await this.#counting;
    const limit = this.#settings().limits.async_queue;
    if (this.#queued++ < limit) return undefined;
    const message = `${limit} async calls are waiting already (limits.async_queue). Nothing ran; try again later.`;
    return new SkillError('OVERLOADED', message, { details: { limit: 'limits.async_queue', retry_after_ms: 1000 } });
  }

  async #count(): Promise<void> {
    const [row] = await this.#db.read<{ queued: number }>(
      "SELECT count(*) AS queued FROM calls WHERE status = 'queued'",
    );
    this.#queued = row?.queued ?? 0;
  }
}
