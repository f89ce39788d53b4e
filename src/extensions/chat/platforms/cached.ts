/** A value that a platform hands out for a time, such as an access token. Callers at once share one request for it. */
export class Cached<Value> {
  readonly #fetch: () => Promise<{ value: Value; lifeMs: number }>;
  #held: { value: Value; renewAt: number } | undefined;
  #coming: Promise<Value> | undefined;

  constructor(fetch: () => Promise<{ value: Value; lifeMs: number }>) {
    this.#fetch = fetch;
  }

  async get(): Promise<Value> {
    if (this.#held && Date.now() < this.#held.renewAt) return this.#held.value;
    return (this.#coming ??= this.#renew().finally(() => (this.#coming = undefined)));
  }

  /** Drops a value that the platform no longer takes, unless it has been replaced already. */
  forget(value: Value): void {
    if (this.#held?.value === value) this.#held = undefined;
  }

  async #renew(): Promise<Value> {
    const { value, lifeMs } = await this.#fetch();
    this.#held = { value, renewAt: Date.now() + lifeMs * 0.9 };
    return value;
  }
}
