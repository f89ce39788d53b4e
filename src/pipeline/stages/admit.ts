import type { Settings } from '../../config/settings.js';
import type { Call } from '../../core/call.js';
import type { Skill } from '../../core/skill.js';
import { WaitQueue } from '../../core/wait-queue.js';
import type { SharedState } from '../../store/shared-state.js';
import { inSharedTurn, type SharedGate } from '../shared-gate.js';
import type { Handler, Stage } from '../stage.js';

export interface Gate extends SharedGate {
  running: number;
}

/**
 * Starts the attempt's clock for waiting, here and in the pool, and holds the skill to `max_concurrent`.
 * `gates` outlives edits to a manifest, so that calls from before and after one count together.
 */
export function admit(
  { id, version, manifest }: Skill,
  gates: Map<string, Gate>,
  settings: () => Settings,
  shared?: SharedState,
): Stage {
  const { max_concurrent, queue_timeout_ms } = manifest.limits;
  const name = `${id}@${version}`;
  let gate: Gate | undefined;
  if (max_concurrent !== undefined) {
    gate = gates.get(name) ?? { name, queue: new WaitQueue(id), attended: false, running: 0, limit: max_concurrent };
    gate.limit = max_concurrent;
    gates.set(name, gate);
  }
  return (next) => (call) => {
    call.attempt.waitUntil = performance.now() + queue_timeout_ms;
    if (!gate) return next(call);
    const capacity = settings().limits.queue;
    return shared ? inSharedTurn(shared.permits, gate, call, next, capacity) : inTurn(gate, call, next, capacity);
  };
}

async function inTurn(gate: Gate, call: Call, next: Handler, capacity: number): ReturnType<Handler> {
  if (gate.running < gate.limit && gate.queue.size === 0) gate.running++;
  else await gate.queue.wait(call, capacity);
  try {
    return await next(call);
  } finally {
    gate.running--;
    while (gate.running < gate.limit && gate.queue.grant(undefined)) gate.running++;
  }
}
