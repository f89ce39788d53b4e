import { type ErrorBody, SkillError } from '../../../core/errors.js';
import type { Failure } from '../../../core/result.js';
import type { Fields } from '../../../sandbox/channel/channel.js';
import type { Death } from '../../../sandbox/process/death.js';
import { dependencyFailure } from '../../dependency-failure.js';
import type { ScriptRun } from './script-run.js';

const MAX_TEXT = 4000;

/** What to change, by the words of the error. */
const FIXES: [RegExp, string][] = [
  [/\b(require|module|exports) is not defined|dynamic import/, 'A script has no modules. Use `skills`, and `return`.'],
  [/^ReferenceError: .* is not defined/, "Declare it first. A skill is called as `await skills['its-id']({ … })`."],
  [
    /^TypeError: .*(of undefined|of null|is not iterable|is not a function|Cannot destructure)/,
    'A value has another shape than the line expects. Check for a missing `await`, or console.log the value.',
  ],
];

/** From the guest's account, none of which is trusted. */
export function thrownFailure({ source, journal, project }: ScriptRun, thrown: Fields): SkillError {
  const [message = '', stack = ''] = [thrown.message, thrown.stack].map((text) =>
    typeof text === 'string' ? text.slice(0, MAX_TEXT) : '',
  );
  if (thrown.kind === 'too-large')
    return overLimit(`returned over ${project.settings().limits.output_bytes} bytes`, 'limits.output_bytes');
  if (thrown.kind === 'invalid-output')
    return new SkillError('INVALID_OUTPUT', `The script returned what JSON cannot hold: ${sentence(message)}`);
  const place = source.placeIn(stack);
  const opening = `The script failed${place ? ` at ${place.words}` : ''}.`;
  const at = place && { line: place.line };
  const entry = journal.entries.get(Number(thrown.call));
  const { error } = JSON.parse(entry?.answer?.text ?? '{}') as { error?: ErrorBody };
  if (!entry || !error) {
    const [, fix = ''] = FIXES.find(([words]) => words.test(message)) ?? [];
    const words = `${opening} ${sentence(message)} ${fix}`.trimEnd();
    return new SkillError('SKILL_EXECUTION_FAILED', words, { retryable: false, details: { ...at } });
  }
  const { code, retryable, details } = dependencyFailure({
    skill: entry.skill,
    call_id: entry.callId,
    error,
  } as Failure);
  const words = `${opening} Its call to "${entry.skill}" failed with ${error.code}: ${sentence(error.message)}`;
  return new SkillError(code, words, { retryable, details: { ...details, ...at } });
}

export function processFailure({ skill }: ScriptRun, { code, what }: Death): SkillError {
  const { memory_mb } = skill.manifest.limits;
  const fix = code === 'PROCESS_OOM' ? ` Hold less at once: it has ${memory_mb} MB (limits.memory_mb).` : '';
  return new SkillError(code, `The script's process ${sentence(what)}${fix}`, { retryable: false });
}

export function overLimit(what: string, limit: string): SkillError {
  return new SkillError('TOO_LARGE', `The script ${what} (${limit}), and was stopped. Do less in one script.`, {
    details: { limit },
  });
}

export function diverged(): SkillError {
  const message =
    'The script was resumed, and did not make the same calls as before, so it was stopped. Let it take the time from Date and chance from Math.random, and from nothing else.';
  return new SkillError('SKILL_EXECUTION_FAILED', message, { retryable: false, details: { cause: 'diverged' } });
}

export function sentence(text: string): string {
  return text.replace(/[^.!?]$/, '$&.');
}
