import { checkFields } from '../../core/check-fields.js';
import { type Field, type InputOf, type Signature, splitInput } from '../../core/operation.js';
import { perform, type RuntimeOperation } from '../../operations/operation.js';
import { OPERATIONS, type Signatures } from '../../operations/table.js';
import type { Runtime } from '../../runtime/runtime.js';
import { callerOf, type User } from './callers.js';
import { optionsOf } from './options.js';

type CamelCase<Key> = Key extends `${infer Head}_${infer Rest}` ? `${Head}${Capitalize<CamelCase<Rest>>}` : Key;

type OptionsOf<Given> = InputOf<{
  [Key in keyof Given as Given[Key] extends { argument: true } ? never : CamelCase<Key>]: Given[Key];
}> & {
  /** Acts as this user, with this user's rights, and not as the operator. */
  as?: User;
};

type ArgumentOf<Entry extends Signature> = Entry['route'] extends `${string}{${string}`
  ? [subject: string]
  : [Extract<Entry['fields'][keyof Entry['fields']], { argument: true }>] extends [never]
    ? []
    : [text: string];

type MethodOf<Entry extends Signature, Options = OptionsOf<Entry['fields']>> = (
  ...given: [...ArgumentOf<Entry>, ...(object extends Options ? [options?: Options] : [options: Options])]
) => Promise<Entry['output']>;

type NameUnder<Prefix extends string, Method> = Method extends `${Prefix}${infer Name}`
  ? Exclude<Name, `${string}.${string}`>
  : never;
type MethodsUnder<Prefix extends string> = {
  [Entry in Signatures as NameUnder<Prefix, Entry['method']>]: MethodOf<Entry>;
};
type GroupOf<Method> = Method extends `${infer Group}.${string}` ? Group : never;

/** The methods that the table of operations gives a yard, such as `search` and `approvals.approve`. */
export type OperationMethods = MethodsUnder<''> & {
  readonly [Group in GroupOf<Signatures['method']>]: MethodsUnder<`${Group}.`>;
};

const OPTION_KINDS: Partial<Record<Field['type'] & string, 'text' | 'flag' | 'names'>> = {
  string: 'text',
  boolean: 'flag',
  list: 'names',
};

export function operationMethods(runtime: Runtime): OperationMethods {
  const methods: Record<string, object> = {};
  for (const entry of OPERATIONS) {
    if (!entry.method) continue;
    const [group, name] = entry.method.split('.') as [string, string?];
    const method = (...given: unknown[]): Promise<unknown> => callMethod(entry, runtime, given);
    methods[group] = name ? { ...methods[group], [name]: method } : method;
  }
  return methods as OperationMethods;
}

async function callMethod(entry: RuntimeOperation, runtime: Runtime, given: unknown[]): Promise<unknown> {
  const { argument, options } = splitInput(entry);
  const kinds = options.map(([key, { type }]) => [camelCase(key), (type && OPTION_KINDS[type]) ?? 'checked-later']);
  const checkOptions = optionsOf<Record<string, unknown>>(entry.method as string, {
    ...Object.fromEntries(kinds),
    as: 'checked-later',
  });
  const values = checkOptions(given[argument ? 1 : 0] as Record<string, unknown> | undefined);
  const stated = options.filter(([key]) => camelCase(key) in values).map(([key]) => [key, values[camelCase(key)]]);
  const input = { ...Object.fromEntries(stated), ...(argument && { [argument]: given[0] }) };
  const fields = { ...(argument && { [argument]: FIRST_ARGUMENT }), ...entry.input };
  const caller = callerOf(values.as as User | undefined);
  return perform(entry, runtime, caller, checkFields(input, fields, `call of ${entry.method}`));
}

const FIRST_ARGUMENT: Field = { type: 'string', required: true, description: 'It is the first argument.' };

function camelCase(key: string): string {
  return key.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
}
