import { SkillError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { nearest } from '../../core/nearest.js';

/** `checked-later` is for a value that the runtime checks itself. */
type Kind = keyof typeof KINDS;

/** Gives the options that it was given, with null as none, or throws `INVALID_INPUT`. */
export type OptionsCheck<Options> = (given: Options | null | undefined) => Options;

const KINDS = {
  text: { name: 'text', fits: (value: unknown) => typeof value === 'string' },
  flag: { name: 'true or false', fits: (value: unknown) => typeof value === 'boolean' },
  names: {
    name: 'a list of names',
    fits: (value: unknown) => Array.isArray(value) && value.every((name) => typeof name === 'string'),
  },
  function: { name: 'a function', fits: (value: unknown) => typeof value === 'function' },
  signal: { name: 'an AbortSignal', fits: (value: unknown) => value instanceof AbortSignal },
  'checked-later': { name: '', fits: () => true },
};

const NONE = Object.freeze({});

/** A misspelt option would otherwise be ignored, and a lost idempotency key runs a side effect twice. */
export function optionsOf<Options>(owner: string, kinds: Record<keyof Options, Kind>): OptionsCheck<Options> {
  const known = new Map(Object.entries<Kind>(kinds).map(([key, kind]) => [key, KINDS[kind]]));
  const keys = [...known.keys()];
  return (given) => {
    if (given === undefined || given === null) return NONE as Options;
    if (!isObject(given) || given instanceof URL || given instanceof AbortSignal) {
      throw new SkillError('INVALID_INPUT', `${owner} takes its options in an object: { ${keys.join(', ')} }.`);
    }
    for (const key in given) {
      const kind = known.get(key);
      if (!kind) {
        const [near] = nearest(key, keys);
        const advice = near ? `Did you mean "${near}"?` : `It takes ${keys.join(', ')}.`;
        throw new SkillError('INVALID_INPUT', `${owner} has no option ${JSON.stringify(key)}. ${advice}`);
      }
      if (given[key] !== undefined && !kind.fits(given[key])) {
        throw new SkillError('INVALID_INPUT', `The option "${key}" of ${owner} must be ${kind.name}.`);
      }
    }
    return given;
  };
}
