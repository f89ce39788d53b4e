import { Cancellation, type CancelReason } from '../../core/cancellation.js';
import type { Skill } from '../../core/skill.js';
import type { Journal } from '../journal/journal.js';
import { mayBeResent } from '../journal/orphans.js';
import type { Stage } from '../stage.js';

/** No side effect begins before the store knows of it, and a lost connection never cuts one short. */
export function guardEffects(skill: Skill, journal: Journal): Stage {
  const { manifest, traits } = skill;
  if (!manifest.side_effect) return (next) => next;
  const kind = { resumable: traits.resumable === true };
  return (next) => async (call) => {
    const repeatable = call.idempotencyKey !== undefined || call.mode === 'job';
    // A row that was written before this stage does not tell of an effect yet.
    const hasRow = call.journal.hasRow && !call.journal.effect;
    const earlierCheck = call.beforeBegin;
    const outer = call.cancellation;
    const inner = new Cancellation();
    const onCancel = (reason: CancelReason): void => {
      if (reason !== 'disconnected' || !call.attempt.began) inner.cancel(reason);
      else if (!repeatable) journal.orphans.mark(call);
    };
    call.cancellation = inner;
    if (outer.reason) inner.cancel(outer.reason);
    outer.on(onCancel);
    try {
      const recorded = repeatable || hasRow || call.journal.effect;
      if (!recorded && ((await journal.holdEffect(call, kind)) || journal.orphans.hasUnmarked))
        await journal.orphans.answer(call);
      // A workflow keeps its own account of its steps, so after a crash it is resumed, not left in doubt.
      if (kind.resumable && skill === call.skill) {
        if (!call.resumed) await journal.makeResumable(call, { started: true });
      } else if (repeatable || hasRow) {
        call.beforeBegin = () => Promise.resolve(earlierCheck?.()).then(() => journal.markEffect(call));
      }
      return await next(call);
    } finally {
      // A workflow or script has already polled, while it journalled its last effect. It must not wait here, because its
      // journal is removed on the next turn, and only if the call has ended by then.
      if (!kind.resumable && mayBeResent(call) && call.attempt.began) await pollConnections();
      outer.off(onCancel);
      call.beforeBegin = undefined;
      if (!inner.reason && !outer.reason) call.cancellation = outer;
    }
  };
}

/** Shared by the calls that ask before its poll begins. */
let nextPoll: Promise<void> | undefined;

/**
 * The event loop may read a process's answer before it reads the earlier loss of the caller's connection. The result
 * would then go to nobody, and a resend would run again. The second immediate comes after one whole poll.
 */
function pollConnections(): Promise<void> {
  return (nextPoll ??= new Promise((resolve) =>
    setImmediate(() => {
      nextPoll = undefined;
      setImmediate(resolve);
    }),
  ));
}
