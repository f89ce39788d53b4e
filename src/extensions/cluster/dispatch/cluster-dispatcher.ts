import { messageOf } from '../../../core/errors.js';
import type { Dispatcher } from '../../../pipeline/dispatcher.js';
import type { ClusterState } from '../shared/cluster-state.js';
import { sharedLimits } from '../shared/shared-limits.js';
import { QueueConsumer } from './queue-consumer.js';
import { type Message, MessageBus } from './message-bus.js';
import type { DispatchOptions, NodeContext } from './parts.js';
import { BusPeers } from './peers.js';
import { Placement } from './placement.js';
import { Receiver } from './receiver.js';
import { WorkerRegistry } from './worker-registry.js';
import { Sender } from './sender.js';
import { Slots } from './slots.js';
import { atOrigin, awaitCatalog, confine, dispatch, standIn } from './stages.js';
import { StoredCalls } from './stored-calls.js';

/** Sets up dispatch for one node. Every node sends calls, and a worker also receives them. */
export function createDispatcher(parts: DispatchOptions): Dispatcher {
  const { redis, role, lease } = parts;
  const bus = new MessageBus(redis, lease.owner);
  const registry = new WorkerRegistry(parts, bus);
  const placement = new Placement(parts, registry);
  const slots = role && new Slots(role.slots);
  const node: NodeContext = { ...parts, bus, registry, placement, slots };
  const consumers = new Map<string, QueueConsumer>();
  const sender = new Sender(node);
  const receiver = slots && new Receiver(node);
  const peers = new BusPeers(bus, lease.owner, parts.journal.key);
  const stored = new StoredCalls(node, consumers);

  function onMessage(message: Message): void {
    if (message.type === 'workers') registry.refresh().catch(() => {});
    else if (message.type === 'peer') peers.receive(message);
    else if (message.type === 'response') receiver?.respond(message);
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
    peers,
    // A worker that is kept for some pools does nothing else.
    runsTriggers: !role || placement.serves(undefined),
    async open() {
      await bus.listen(onMessage);
      await registry.open(slots && { pools: placement.pools, slots: slots.most });
      if (slots && receiver)
        for (const pool of placement.pools) consumers.set(pool, new QueueConsumer(pool, node, slots, receiver));
      stored.open();
    },
    async stopTaking() {
      stored.close();
      const stopping = Array.from(consumers.values(), (consumer) => consumer.stop());
      slots?.close();
      await Promise.all([...stopping, registry.leave()]);
    },
    async close() {
      await receiver?.close();
      registry.close();
    },
    obstacle: () => redis.ask(redis.client.ping()).then(() => undefined, messageOf),
  };
}
