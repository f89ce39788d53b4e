import type { Call } from '../../core/call.js';
import { ownerOf } from '../../core/caller.js';
import type { Cancellation, CancelReason } from '../../core/cancellation.js';
import type { Skill } from '../../core/skill.js';
import type { Journal } from '../journal/journal.js';
import { MAX_TWINS, mayBeResent } from '../journal/orphans.js';
import { pause } from '../pause.js';
import { Answered, type Handler, type Stage } from '../stage.js';

/** How much later than its resend the loss of a connection may be noticed. */
const GRACE_MS = 25;
/** Longer inputs are compared by length alone. A false match only delays a call by the grace period. */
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
    const key = `${ownerOf(call.caller)} ${inputJson.length > MAX_COMPARED_CHARS ? inputJson.length : inputJson}`;
    const twins = running.get(key) ?? new Set();
    const earlier = twins.size > 0 && twins.size <= MAX_TWINS ? [...twins] : undefined;
    const own = { call, connection };
    running.set(key, twins.add(own));
    // A worker hears of the loss later than this node does, and perhaps only after the call has ended.
    const onCancel = (reason: CancelReason): void => {
      if (reason === 'disconnected' && call.away) journal.orphans.markElsewhere(call);
    };
    connection.on(onCancel);
    try {
      if (earlier) await waitFor(earlier, twins, connection);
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
async function waitFor(earlier: Twin[], running: Set<Twin>, cancellation: Cancellation): Promise<void> {
  const until = performance.now() + GRACE_MS;
  const inGrace = (): boolean => performance.now() < until;
  const isOpen = (twin: Twin): boolean =>
    running.has(twin) && (twin.connection.reason === 'disconnected' ? twin.call.away : inGrace());
  while (earlier.some(isOpen)) await pause(inGrace() ? 1 : GRACE_MS, cancellation);
}
