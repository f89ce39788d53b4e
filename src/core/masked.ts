import { SkillError } from './errors.js';
import type { Degraded } from './result.js';

/** Stands where a secret was. */
export const MARK = '[redacted]';

export function holdsMark(value: unknown): boolean {
  return JSON.stringify(value ?? null).includes(MARK);
}

/** Only when something was masked is a mask marker in the output Skillyard's, and not the skill's own text. */
export function wasMasked(degraded: Degraded | undefined): boolean {
  return degraded !== undefined && (degraded.reason === 'secret_masked' || wasMasked(degraded.also as Degraded));
}

/** `what` starts the sentence: "The output of …". */
export function maskedValue(what: string): SkillError {
  return new SkillError(
    'INVALID_OUTPUT',
    `${what} holds the value of a secret, and a masked value is never passed on as data. Leave it out, or, if the secret is an ordinary word, give it another value or make it config.`,
    { details: { cause: 'secret_masked' } },
  );
}
