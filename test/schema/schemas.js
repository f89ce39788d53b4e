import { expect } from 'vitest';
import { DEFAULT_SETTINGS } from '../../src/config/settings.js';
import { checkSchema } from '../../src/schema/check.js';
import { compileInput } from '../../src/schema/input.js';

export const { limits } = DEFAULT_SETTINGS;
export const string = { type: 'string' };
export const integer = { type: 'integer' };
export const boolean = { type: 'boolean' };
export const object = (properties, more) => ({ type: 'object', properties, ...more });
export const array = (items, more) => ({ type: 'array', items, ...more });
export const errorsOf = ({ problems }) => problems.filter(({ severity }) => severity === 'error');

/** Checks and compiles a schema, as the catalog and the call path do. */
export function inputFor(schema, changedLimits) {
  const checked = checkSchema(schema, 'input');
  expect(errorsOf(checked)).toEqual([]);
  const accept = compileInput(checked.schema);
  return (input) => accept(input, { ...limits, ...changedLimits });
}

/** The error that `run` throws, if any. */
export function refusal(run) {
  try {
    run();
    return undefined;
  } catch (error) {
    return error;
  }
}
