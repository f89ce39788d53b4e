/** Lets skills with the same code or dependencies wait for one piece of work. */
export class SharedWork {
  readonly #running = new Map<string, Promise<void>>();

  once(key: string, work: () => Promise<void>): Promise<void> {
    const running = this.#running.get(key) ?? work().finally(() => this.#running.delete(key));
    this.#running.set(key, running);
    return running;
  }

  async settled(): Promise<void> {
    await Promise.allSettled(this.#running.values());
  }
}
