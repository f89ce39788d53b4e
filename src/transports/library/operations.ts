import { type Field, splitInput } from '../../core/operation.js';
import { perform, type RuntimeOperation } from '../../operations/operation.js';
import { OPERATIONS } from '../../operations/table.js';
import type { Runtime } from '../../runtime/runtime.js';
import { checkFields } from '../check-fields.js';
import { callerOf, type User } from './callers.js';
import { optionsOf } from './options.js';

const OPTION_KINDS: Partial<Record<Field['type'] & string, 'text' | 'flag' | 'names'>> = {
  string: 'text',
  boolean: 'flag',
  list: 'names',
};

export async function callMethod(name: string, runtime: Runtime, given: unknown[]): Promise<unknown> {
  const entry = OPERATIONS.find(({ method }) => method === name) as RuntimeOperation;
  const { argument, options } = splitInput(entry);
  const kinds = options.map(([key, { type }]) => [camelCase(key), (type && OPTION_KINDS[type]) ?? 'checked-later']);
  const checkOptions = optionsOf<Record<string, unknown>>(name, {
    ...Object.fromEntries(kinds),
    as: 'checked-later',
  });
  const values = checkOptions(given[argument ? 1 : 0] as Record<string, unknown> | undefined);
  const stated = options.filter(([key]) => camelCase(key) in values).map(([key]) => [key, values[camelCase(key)]]);
  const input = { ...Object.fromEntries(stated), ...(argument && { [argument]: given[0] }) };
  const fields = { ...(argument && { [argument]: FIRST_ARGUMENT }), ...entry.input };
  const caller = callerOf(values.as as User | undefined);
  return perform(entry, runtime, caller, checkFields(input, fields, `call of ${name}`));
}

const FIRST_ARGUMENT: Field = { type: 'string', required: true, description: 'It is the first argument.' };

function camelCase(key: string): string {
  return key.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
}
