import { type Caller, type Owner, ownerOf } from '../../core/caller.js';
import { ByteBudget, FREE_BYTES, partOfHeap, type Release } from '../../core/large-values/byte-budget.js';
import { MessageBudget } from '../mcp/message-budget.js';
import type { Visit } from './route.js';
import { UnreadReplies } from './unread-replies.js';

/** One server's memory budgets for bytes in flight. Arriving bodies have their own, so a slow sender blocks no call. */
export class Budgets {
  readonly bodies: ByteBudget = new ByteBudget(partOfHeap(1 / 8));
  readonly messages: MessageBudget = new MessageBudget();
  readonly replies: UnreadReplies = new UnreadReplies();
}

/** What one request holds of the budgets. */
export class Transfer {
  readonly budgets: Budgets;
  /** Undefined on a route that takes no token. */
  caller: Caller | undefined;
  #release: Release | undefined;

  constructor(budgets: Budgets) {
    this.budgets = budgets;
  }

  ownerIn({ request }: Visit): Owner {
    return ownerOf(this.caller ?? { id: 'anonymous', session: request.socket.remoteAddress ?? '' });
  }

  holdBack(visit: Visit): Promise<void> | undefined {
    const { replies } = this.budgets;
    return replies.isEmpty ? undefined : replies.holdBack(visit, this.ownerIn(visit));
  }

  /** Holds this reservation in place of the previous one. */
  hold(release: Release): void {
    this.#release?.();
    this.#release = release;
  }

  /** The reply is written. From here on only what its client has not taken counts. */
  end(visit: Visit): void {
    this.#release?.();
    if (visit.response.writableLength > FREE_BYTES) this.budgets.replies.add(visit, this.ownerIn(visit));
  }
}
