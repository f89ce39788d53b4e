import type { ChatMessage } from './message.js';

/** Past this, a platform may have stopped listening, and a reply is safer sent on its own. */
const STILL_HEARD_MS = 2700;

/** The short time in which a reply can still go into the acknowledgement. Times are those of `performance.now()`. */
export class Acknowledgement {
  readonly message: Promise<ChatMessage>;
  readonly #receivedAt: number;
  readonly #otherwise: () => ChatMessage;
  #dueAt: number;
  #send: ((message: ChatMessage) => void) | undefined;

  /** `otherwise` gives what is said if no reply comes within `waitMs`. */
  constructor(receivedAt: number, waitMs: number, otherwise: () => ChatMessage) {
    this.#receivedAt = receivedAt;
    this.#dueAt = receivedAt + waitMs;
    this.#otherwise = otherwise;
    this.message = new Promise((resolve) => {
      const timer = setTimeout(() => this.stopWaiting(), this.remainingMs);
      this.#send = (message) => {
        this.#send = undefined;
        clearTimeout(timer);
        resolve(message);
      };
    });
  }

  get remainingMs(): number {
    return Math.max(0, this.#dueAt - performance.now());
  }

  stopWaiting(): void {
    this.#dueAt = 0;
    this.#send?.(this.#otherwise());
  }

  /** Returns whether the reply was taken. */
  offer(message: ChatMessage, { canGoLater }: { canGoLater: boolean }): boolean {
    if (!this.#send || (canGoLater && performance.now() - this.#receivedAt > STILL_HEARD_MS)) return false;
    this.#send(message);
    return true;
  }
}
