/** Taken before the skill's code loads, which may replace it. */
const afterTurn = setImmediate;

export interface NextCallsOwner<Params> {
  isIdle(): boolean;
  start(id: number, params: Params): void;
  decline(id: number): void;
}

/** Calls that the host sent while another was running. Each begins once those before it have been answered. */
export class NextCalls<Params> {
  readonly #owner: NextCallsOwner<Params>;
  #calls: { id: number; params: Params }[] = [];
  #due = false;
  #halted = false;

  constructor(owner: NextCallsOwner<Params>) {
    this.#owner = owner;
  }

  add(id: number, params: Params): void {
    this.#calls.push({ id, params });
    this.advance();
  }

  /** Call this after a call has been answered or declined. */
  advance(): void {
    if (this.#due || this.#calls.length === 0 || !this.#owner.isIdle()) return;
    this.#due = true;
    // Two turns always have a read of the channel between them, so a call that was cancelled meanwhile never begins.
    afterTurn(() => afterTurn(this.#startFirst));
  }

  /** Declines the call with this id, or all of them. */
  decline(id?: number): void {
    const declined = this.#calls.filter((call) => id === undefined || call.id === id);
    this.#calls = this.#calls.filter((call) => !declined.includes(call));
    for (const call of declined) this.#owner.decline(call.id);
  }

  /** The host is about to end the process, so no more calls may begin. */
  halt(): void {
    this.#halted = true;
  }

  readonly #startFirst = (): void => {
    this.#due = false;
    const first = this.#owner.isIdle() && !this.#halted ? this.#calls.shift() : undefined;
    if (first) this.#owner.start(first.id, first.params);
    this.advance();
  };
}
