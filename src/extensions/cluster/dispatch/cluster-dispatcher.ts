import { messageOf } from '../../../core/errors.js';
import type { Dispatcher } from '../../../pipeline/dispatcher.js';
import type { ClusterState } from '../shared/cluster-state.js';
import { sharedLimits } from '../shared/shared-limits.js';
import { Intake } from './intake.js';
import { Mail, type Notice, type Report } from './message-bus.js';
import type { DispatchOptions, NodeContext } from './parts.js';
import { Placement } from './placement.js';
import { Receiver } from './receiver.js';
import { Roster } from './roster.js';
import { Sender } from './sender.js';
import { Slots } from './slots.js';
import { atOrigin, awaitCatalog, confine, dispatch, standIn } from './stages.js';
import { StoredCalls } from './stored-calls.js';

/** Wires one node's part in dispatch. Every node sends; a worker also takes. */
export function createDispatcher(parts: DispatchOptions): Dispatcher {
  const { redis, role, lease } = parts;
  const mail = new Mail(redis, lease.owner);
  const roster = new Roster(parts, mail);
  const placement = new Placement(parts, roster);
  const slots = role && new Slots(role.slots);
  const node: NodeContext = { ...parts, mail, roster, placement, slots };
  const intakes = new Map<string, Intake>();
  const sender = new Sender(node);
  const receiver = slots && new Receiver(node);
  const stored = new StoredCalls(node, intakes);

  function onMessage(message: Report | Notice): void {
    if (message.type === 'workers') roster.refresh().catch(() => {});
    else if (message.type !== 'cancel') sender.receive(message);
    else {
      receiver?.cancel(message.id, message.reason);
      if (message.reason === 'cancelled') parts.worker().cancelHere(message.id);
    }
  }

  return {
    awaitCatalog: awaitCatalog(node),
    dispatch: (skill) => dispatch(node, sender, stored, skill),
    confine: (skill) => confine(node, skill),
    standIn: (skill, guard) => standIn(node, skill, guard),
    hosts: (skill) => placement.hosts(skill),
    atOrigin,
    // In a cluster, this is always what `openSharedState` gave.
    limits: sharedLimits(parts.shared as ClusterState),
    jobs: stored,
    // A worker that is kept for some pools does nothing else.
    runsTriggers: !role || placement.serves(undefined),
    async open() {
      await mail.listen(onMessage);
      await roster.open(slots && { pools: placement.pools, slots: slots.most });
      if (slots && receiver)
        for (const pool of placement.pools) intakes.set(pool, new Intake(pool, node, slots, receiver));
      stored.open();
    },
    async stopTaking() {
      stored.close();
      const stopping = Array.from(intakes.values(), (intake) => intake.stop());
      slots?.close();
      await Promise.all([...stopping, roster.leave()]);
    },
    async close() {
      await receiver?.close();
      roster.close();
    },
    obstacle: () => redis.ask(redis.client.ping()).then(() => undefined, messageOf),
  };
}
