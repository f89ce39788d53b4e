import { hash } from 'node:crypto';
import type { Call } from '../../core/call.js';
import { ownerOf } from '../../core/caller.js';
import type { Cancellation, CancelReason } from '../../core/cancellation.js';
import type { Skill } from '../../core/skill.js';
import type { Journal } from '../journal/journal.js';
import { mayBeResent } from '../journal/orphans.js';
import { pause } from '../pause.js';
import { Answered, type Handler, type Stage } from '../stage.js';

/** How much later than its resend the loss of a connection may be noticed. */
const GRACE_MS = 25;
/** Longer inputs are compared by their digests. */
const MAX_COMPARED_CHARS = 4096;

interface Twin {
  call: Call;
  /** The door's own, which later stages replace on the call. */
  connection: Cancellation;
}

/**
 * A resend can overtake the news that the first call's connection is lost. So a side effect without a key waits a moment
 * for an identical one that is under way, its twin. If that turns out to be an orphan, `guardEffects` answers from it.
 */
export function awaitTwins({ manifest }: Skill, journal: Journal): Stage {
  if (!manifest.side_effect || manifest.approval_required) return (next) => next;
  const running = new Map<string, Set<Twin>>();

  async function run(call: Call, next: Handler): ReturnType<Handler> {
    const { inputJson, cancellation: connection } = call;
    const key = `${ownerOf(call.caller)} ${inputJson.length > MAX_COMPARED_CHARS ? hash('sha256', inputJson) : inputJson}`;
    const twins = running.get(key) ?? new Set();
    const own = { call, connection };
    running.set(key, twins.add(own));
    // A worker hears of the loss later than this node does, and perhaps only after the call has ended.
    const onCancel = (reason: CancelReason): void => {
      if (reason === 'disconnected' && call.away) journal.orphans.markElsewhere(call);
    };
    connection.on(onCancel);
    try {
      if (twins.size > 1) await waitForEarlier(own, twins);
      return await next(call);
    } catch (error) {
      if (error instanceof Answered && connection.reason === 'disconnected')
        await journal.orphans.keepForResend(call, error.result);
      throw error;
    } finally {
      connection.off(onCancel);
      twins.delete(own);
      if (twins.size === 0) running.delete(key);
    }
  }

  return (next) => (call) => (mayBeResent(call) && !call.received ? run(call, next) : next(call));
}

/** A twin that has lost its connection is marked at once if it runs here. One on another node is awaited to its end. */
async function waitForEarlier(own: Twin, running: Set<Twin>): Promise<void> {
  const until = performance.now() + GRACE_MS;
  const inGrace = (): boolean => performance.now() < until;
  const anyIsOpen = (): boolean => {
    for (const twin of running) {
      if (twin === own) break;
      if (twin.connection.reason === 'disconnected' ? twin.call.away : inGrace()) return true;
    }
    return false;
  };
  while (anyIsOpen()) await pause(inGrace() ? 1 : GRACE_MS, own.connection);
}
