import { SkillError } from '../core/errors.js';
import type { Json, JsonObject } from '../core/json.js';
import type { Path } from './keywords.js';
import { PatternTimeout } from './pattern.js';
import { formatPath, show } from './values.js';

export const MAX_FAULTS = 10;

/** One thing that is wrong with a value. Only `received` holds any of the value itself. */
export interface Fault {
  path: Path;
  /** The text that follows the field's name in an error. */
  message: string;
  expected?: string;
  received?: Json;
  /** Suggestions for "Did you mean". */
  suggestion?: string | undefined;
}

export function wordFault({ message, received, suggestion }: Fault): string {
  const got = received === undefined ? '' : `, but got ${show(received)}`;
  return `${message}${got}.${suggestion === undefined ? '' : ` Did you mean ${show(suggestion)}?`}`;
}

export function invalid(what: 'input' | 'output', faults: Fault[]): SkillError {
  const listed = faults.slice(0, MAX_FAULTS);
  const sentences = listed.map((fault) => `${formatPath(fault.path) || `The ${what}`} ${wordFault(fault)}`);
  if (faults.length > listed.length) sentences.push('There are more faults than these.');
  const details = { problems: listed.map(detail) };
  return what === 'input'
    ? new SkillError('INVALID_INPUT', `Invalid input: ${sentences.join(' ')}`, { details })
    : new SkillError('INVALID_OUTPUT', `The skill's output breaks its output_schema: ${sentences.join(' ')}`, {
        details,
      });
}

/** Turns the two ways in which validation can give up into errors for the caller. */
export function asRefusal(what: 'input' | 'output', error: unknown): unknown {
  if (error instanceof PatternTimeout)
    return invalid(what, [{ path: [], message: `cannot be checked: ${error.message}` }]);
  if (!(error instanceof RangeError)) return error;
  return new SkillError('TOO_LARGE', `The ${what} is too intricate to check against its schema. Nest it less deeply.`, {
    details: { limit: 'limits.depth' },
    cause: error,
  });
}

function detail({ path, message, expected, received, suggestion }: Fault): JsonObject {
  return {
    path: formatPath(path),
    message,
    ...(expected !== undefined && { expected }),
    ...(received !== undefined && { received: show(received) }),
    ...(suggestion !== undefined && { suggestion }),
  };
}
