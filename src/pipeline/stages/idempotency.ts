import type { Call } from '../../core/call.js';
import { SkillError } from '../../core/errors.js';
import type { Database } from '../../store/database.js';
import { deliveredBefore } from '../delivered-before.js';
import { digestInTurns } from '../journal/digest-input.js';
import type { Journal } from '../journal/journal.js';
import { keptResult } from '../journal/kept-result.js';
import { findKeyHolder, type KeyHolder } from '../journal/key-holder.js';
import { Repeat, type Stage } from '../stage.js';

/** A repeat gets the first result even if the skill has since been changed, switched off or rate-limited. */
export function replayKnownKey(journal: Journal): Stage {
  return (next) => {
    const replay = async (call: Call): ReturnType<typeof next> => {
      call.journal.sentDigest = await digestInTurns(call.input);
      const holder = await findKeyHolder(journal.db, call);
      if (holder && holder.sent_digest === call.journal.sentDigest) await repeatOf(holder, call, journal);
      return next(call);
    };
    return (call) => (call.idempotencyKey === undefined || call.mode === 'job' ? next(call) : replay(call));
  };
}

/** Writes the row that holds the key. For an async call, the same row is its place in the queue, and the path ends here. */
export function claimKey(journal: Journal, db: Database): Stage {
  return (next) => {
    const claim = async (call: Call): ReturnType<typeof next> => {
      // Input that differs only in what repair undoes is the same input.
      const inputDigest = call.idempotencyKey === undefined ? undefined : await digestInTurns(call.input);
      while (!(await journal.claim(call, inputDigest))) {
        // A queue may deliver a call twice. The row under its id is then in the way for good, with or without the key.
        if (call.received && (await db.read('SELECT id FROM calls WHERE id = ?', [call.id])).length > 0)
          throw deliveredBefore();
        const holder = await findKeyHolder(journal.db, call);
        if (!holder) continue;
        if (holder.input_digest !== inputDigest && holder.sent_digest !== call.journal.sentDigest)
          throw conflict(holder);
        await repeatOf(holder, call, journal);
      }
      return call.mode === 'queued' ? null : next(call);
    };
    return (call) =>
      call.mode === 'queued' || (call.mode === 'direct' && call.idempotencyKey !== undefined)
        ? claim(call)
        : next(call);
  };
}

/** Returns only if the first call ended with no effect and no output, which frees its key. */
async function repeatOf(holder: KeyHolder, call: Call, journal: Journal): Promise<void> {
  if (call.mode === 'queued' && holder.job_rank !== null) throw new Repeat(holder.id);
  const result = await keptResult(journal, holder.id, call.cancellation);
  if (result) throw new Repeat(holder.id, result);
}

function conflict({ id }: KeyHolder): SkillError {
  return new SkillError(
    'IDEMPOTENCY_CONFLICT',
    `This idempotency key was used with other input, by call ${id}. Send the same input again, or use a new key.`,
    { details: { first_call_id: id } },
  );
}
