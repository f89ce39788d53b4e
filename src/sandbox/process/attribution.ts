import type { Call } from '../../core/call.js';
import { type Owner, ownerOf } from '../../core/caller.js';
import type { RequestEvent } from '../../egress/connection.js';
import type { HeldCall } from './held-call.js';

/** Decides which call is behind what a process does, where the process may name none. */
export class Attribution {
  /** The last host refused to this process, for when the call that asked is not known. */
  refusedHost: string | undefined;
  /** The process has served several callers, so output that names no call may belong to any of them. */
  mixed = false;
  readonly #held: () => ReadonlyMap<number, HeldCall>;
  readonly #hasNext: () => boolean;
  #firstOwner: Owner | undefined;

  constructor(held: () => ReadonlyMap<number, HeldCall>, hasNext: () => boolean) {
    this.#held = held;
    this.#hasNext = hasNext;
  }

  /** The only call, if there is just one and no other caller's work can be left in the process. */
  get lone(): Call | undefined {
    return this.#held().size === 1 && !this.mixed ? this.#oldest?.call : undefined;
  }

  /** The call that wrote what comes on descriptor 1 or 2 now. Those are read in no order with the answers. */
  get writer(): Call | undefined {
    return this.#oldest?.queued || this.#hasNext() ? undefined : this.lone;
  }

  /** The caller of the call with this id, or else of the oldest. */
  ownerOf(id: number | undefined): Owner | undefined {
    const held = this.#held().get(id as number) ?? this.#oldest;
    return held && ownerOf(held.call.caller);
  }

  /** For each call of a skill whose callers share processes. */
  onSharedCall({ caller }: Call): void {
    if (this.mixed) return;
    const owner = ownerOf(caller);
    this.mixed = owner !== (this.#firstOwner ??= owner);
    if (this.mixed) this.refusedHost = undefined;
  }

  onRefused(host: string, id: number | undefined): void {
    const held = id === undefined ? undefined : this.#held().get(id);
    if (held) held.refusedHost = host;
    else if (!this.mixed) this.refusedHost = host;
  }

  /** A pooled connection may name no call, and any that is held may then be its user. */
  onRequest(event: RequestEvent, id: number | undefined): void {
    for (const held of id === undefined ? this.#held().values() : [this.#held().get(id)])
      if (held && held.request !== 'cut') held.request = event;
  }

  get #oldest(): HeldCall | undefined {
    return this.#held().values().next().value;
  }
}
