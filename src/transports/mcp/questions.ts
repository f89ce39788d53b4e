import { randomUUID } from 'node:crypto';
import { type Owner } from '../../core/caller.js';
import type { Cancellation } from '../../core/cancellation.js';
import { isObject } from '../../core/json.js';

export type Send = (message: object) => void;

const PREFIX = 'skillyard/question/';
/** A person who has walked away must not hold a request open until the approval expires. */
export const PATIENCE_MS = 10 * 60_000;

/** The requests that we have sent to legacy clients, and that await their answers. */
export class Questions {
  readonly #open = new Map<string, { owner: Owner; settle: (result?: unknown) => void }>();
  #closed = false;

  /** Gives nothing where the client answers with an error, leaves, or takes too long. */
  ask(owner: Owner, request: object, send: Send, cancellation: Cancellation | undefined): Promise<unknown> {
    if (this.#closed || cancellation?.reason) return Promise.resolve(undefined);
    const id = PREFIX + randomUUID();
    return new Promise((resolve) => {
      const settle = (result?: unknown): void => {
        clearTimeout(timer);
        cancellation?.off(withdraw);
        this.#open.delete(id);
        resolve(result);
      };
      const withdraw = (): void => {
        send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } });
        settle();
      };
      const timer = setTimeout(withdraw, PATIENCE_MS);
      cancellation?.on(withdraw);
      this.#open.set(id, { owner, settle });
      send({ jsonrpc: '2.0', id, ...request });
    });
  }

  /** Returns false for a message that is no answer to a question of ours, open or not. */
  receive(owner: Owner, message: unknown): boolean {
    if (!isObject(message) || 'method' in message) return false;
    if (typeof message.id !== 'string' || !message.id.startsWith(PREFIX)) return false;
    const question = this.#open.get(message.id);
    if (question?.owner === owner) question.settle(message.result);
    return true;
  }

  close(): void {
    this.#closed = true;
    for (const { settle } of this.#open.values()) settle();
  }
}
