import type { Call } from '../core/call.js';
import { asSkillError } from '../core/errors.js';
import type { WaitQueue } from '../core/wait-queue.js';
import type { Permits } from '../store/shared-state.js';
import type { Handler } from './stage.js';

/** Nobody tells of a permit that a dead node held. */
const LOOK_AGAIN_MS = 250;

export interface SharedGate {
  name: string;
  limit: number;
  /** In a cluster, a call is granted the function that returns its permit. */
  queue: WaitQueue<(() => void) | undefined>;
  /** Whether permits are being sought for the queue. */
  attended: boolean;
}

/** Holds a skill to `max_concurrent` over all nodes. Calls wait on their own node, which asks for the first of them. */
export async function inSharedTurn(
  permits: Permits,
  gate: SharedGate,
  call: Call,
  next: Handler,
  capacity: number,
): ReturnType<Handler> {
  let giveBack = gate.queue.size === 0 ? await permits.take(gate.name, gate.limit) : undefined;
  if (!giveBack) {
    const turn = gate.queue.wait(call, capacity);
    if (!gate.attended) void attend(permits, gate);
    giveBack = await turn;
  }
  try {
    return await next(call);
  } finally {
    giveBack?.();
  }
}

async function attend(permits: Permits, gate: SharedGate): Promise<void> {
  gate.attended = true;
  let wake = (): void => {};
  const stopListening = permits.onReturn(gate.name, () => wake());
  const timer = setInterval(() => wake(), LOOK_AGAIN_MS).unref();
  try {
    while (gate.queue.size > 0) {
      // Made first, so that a return during the request is not missed.
      const woken = new Promise<void>((resolve) => (wake = resolve));
      const giveBack = await permits.take(gate.name, gate.limit);
      if (!giveBack) await woken;
      else if (!gate.queue.grant(giveBack)) giveBack();
    }
  } catch (error) {
    gate.queue.rejectAll(asSkillError(error));
  } finally {
    clearInterval(timer);
    stopListening();
    gate.attended = false;
  }
}
