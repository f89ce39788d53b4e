import { type Repeating, repeat } from '../../store/repeat.js';
import type { MarketOptions } from './options.js';
import type { Submissions } from './submissions.js';
import type { TableEditing } from './table-editing.js';

const RESUME_MS = 2000;

/** The marketplace. None of it is loaded until someone uses it, or it has work left over. */
export class Market {
  readonly #options: MarketOptions;
  readonly #resuming: Repeating | undefined;
  readonly #closing = new AbortController();
  #submissions: Promise<Submissions> | undefined;

  constructor(options: MarketOptions) {
    const { log, recovers } = options;
    this.#options = options;
    if (recovers)
      this.#resuming = repeat({ what: 'resume submissions', everyMs: RESUME_MS, log }, () => this.#resume());
  }

  open(): Promise<Submissions> {
    return (this.#submissions ??= import('./submissions.js').then(
      ({ Submissions }) => new Submissions(this.#options, this.#closing.signal),
    ));
  }

  async tables(): Promise<TableEditing> {
    const { TableEditing } = await import('./table-editing.js');
    return new TableEditing(this.#options, await this.open());
  }

  async close(): Promise<void> {
    this.#resuming?.stop();
    this.#closing.abort();
    await (await this.#submissions)?.worker.idle();
  }

  async #resume(): Promise<void> {
    const sql = "SELECT 1 FROM submissions WHERE status IN ('checking', 'releasing') LIMIT 1";
    if ((await this.#options.db.read(sql)).length > 0) await (await this.open()).worker.resume();
  }
}
