import { NoAnswerError, Session, unavailable } from './session.js';

/** Small enough that the locks of one group are soon let go. */
const MAX_GROUP = 256;

export interface Request {
  resolve(rows: unknown[] | undefined): void;
  reject(error: unknown): void;
}

/**
 * Serves requests in order on one connection, which it opens whenever there is none. Those that arrive during a round
 * trip share the next one.
 */
export class RequestQueue<Item extends Request> {
  readonly #url: string;
  readonly #serve: (group: Item[], session: Session) => Promise<void>;
  readonly #waiting: Item[] = [];
  #session: Session | undefined;
  #working: Promise<void> | undefined;

  /** `serve` settles requests from the front of the group, and takes them off it. It throws if the connection is lost. */
  constructor(url: string, serve: (group: Item[], session: Session) => Promise<void>) {
    this.#url = url;
    this.#serve = serve;
  }

  add(request: Item): void {
    this.#waiting.push(request);
    this.#working ??= this.#work();
  }

  async close(beforeEnd?: (session: Session) => Promise<unknown>): Promise<void> {
    await this.#working;
    if (this.#session?.ended === false) await beforeEnd?.(this.#session);
    this.#session?.end();
  }

  async #work(): Promise<void> {
    await Promise.resolve();
    while (this.#waiting.length > 0) {
      const group = this.#waiting.splice(0, MAX_GROUP);
      try {
        await this.#serveAll(group);
      } catch (error) {
        // Fail the queued requests too: each would wait as long only to get the same error.
        for (const request of [...group, ...this.#waiting.splice(0)]) request.reject(unavailable(error));
      }
    }
    this.#working = undefined;
  }

  async #serveAll(group: Item[]): Promise<void> {
    let mayReconnect = true;
    while (group.length > 0) {
      if (this.#session?.ended !== false) this.#session = await Session.open(this.#url);
      try {
        await this.#serve(group, this.#session);
      } catch (error) {
        if (!mayReconnect || error instanceof NoAnswerError) throw error;
        mayReconnect = false;
      }
    }
  }
}
