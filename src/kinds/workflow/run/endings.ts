import { type Call, Suspended } from '../../../core/call.js';
import { type ErrorBody, type ErrorCode, SkillError } from '../../../core/errors.js';
import type { Degraded } from '../../../core/result.js';
import { dependencyFailure } from '../../dependency-failure.js';
import type { Note } from './forward.js';
import { UNDO_PREFIX } from './outcome.js';
import type { Wait } from './run-control.js';
import type { Undoing } from './undo.js';

const MAX_NOTES = 20;
const MAX_NAMES_IN_TEXT = 10;
/** These tell a caller that nothing ran. */
export const CLAIMS_NO_EFFECT: ReadonlySet<ErrorCode> = new Set(['FORBIDDEN', 'APPROVAL_REQUIRED', 'SECRET_MISSING']);

/** `masked` says that the run's output was made from a masked value. */
export function degradedBy(notes: Note[], masked: boolean): Degraded | undefined {
  const [first] = notes;
  if (!first) return undefined;
  const reason = notes.some((note) => note.reason === 'partial') ? 'partial' : first.reason;
  return {
    reason,
    ...(masked && reason !== 'secret_masked' && { also: { reason: 'secret_masked' } }),
    steps: notes.slice(0, MAX_NOTES),
    ...(notes.length > MAX_NOTES && { more: notes.length - MAX_NOTES }),
  };
}

/** The error of a run that has ended for good. Its details say if any effect is left. */
export function failedRun(failure: ErrorBody, undoing: Undoing, doubts: string[]): SkillError {
  const { undone, remaining, obstacle } = undoing;
  const left = remaining.length + doubts.length > 0;
  const sentences = [
    failure.message.replace(/[^.!?]$/, '$&.'),
    undone.length > 0 && `Undone: ${listed(undone)}.`,
    obstacle && `Step "${obstacle.name}" could not be undone. ${obstacle.error.message.replace(/[^.!?]$/, '$&.')}`,
    remaining.length > 0 && `Still in effect: ${listed(remaining)}.`,
    doubts.length > 0 && `Perhaps in effect: ${listed(doubts)}.`,
    left && 'A person must see to that before this call is repeated.',
  ];
  const { effect: _, ...details } = failure.details;
  const code = left && CLAIMS_NO_EFFECT.has(failure.code) ? 'SKILL_EXECUTION_FAILED' : failure.code;
  return new SkillError(code, sentences.filter(Boolean).join(' '), {
    retryable: failure.retryable && !left,
    details: {
      ...details,
      ...(undone.length > 0 && { undone }),
      ...(obstacle && { compensation: { step: obstacle.name, ...obstacle.error.details } }),
      ...(left && { effect: 'possible', not_undone: [...doubts, ...remaining] }),
    },
  });
}

export function stoppedRun(call: Call, { name, result }: Wait): Suspended {
  const { code, message, details } = dependencyFailure(result);
  const undoing = name.startsWith(UNDO_PREFIX);
  const step = undoing ? name.slice(UNDO_PREFIX.length) : name;
  return new Suspended(
    code === 'APPROVAL_REQUIRED' ? code : 'OUTCOME_UNKNOWN',
    `The workflow has stopped ${undoing ? 'while undoing' : 'at'} step "${step}", and goes on by itself once a person has acted. Do not start it again: call ${call.id} will have its result. ${withoutAdviceToRepeat(message)}`,
    result.call_id,
    { ...details, step },
  );
}

/** A run that another start will finish. To repeat the call would make a second run. */
export function interruptedRun(call: Call, { code, message }: SkillError, noun = 'workflow'): SkillError {
  const advice = `A server will resume the ${noun}. Do not start it again: call ${call.id} will have its result.`;
  return new SkillError(code === 'CANCELLED' ? code : 'STORE_UNAVAILABLE', `${message} ${advice}`, {
    retryable: false,
    details: { effect: 'possible', resumes: true },
  });
}

/** A single call can be repeated to fetch its result, but repeating a workflow would run its earlier steps twice. */
function withoutAdviceToRepeat(message: string): string {
  return message.replace(/ It then runs by itself\..*$/s, '');
}

export function listed(names: string[]): string {
  const more = names.length - MAX_NAMES_IN_TEXT;
  return names.slice(0, MAX_NAMES_IN_TEXT).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
