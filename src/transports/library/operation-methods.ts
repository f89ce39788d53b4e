import type { InputOf, Signature } from '../../core/operation.js';
import type { Signatures } from '../../operations/table.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { User } from './callers.js';
import { METHOD_NAMES } from './method-names.js';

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

export function operationMethods(runtime: Runtime): OperationMethods {
  const methods: Record<string, object> = {};
  let loading: Promise<typeof import('./operations.js')> | undefined;
  for (const fullName of METHOD_NAMES) {
    const [group, name] = fullName.split('.') as [string, string?];
    const method = async (...given: unknown[]): Promise<unknown> =>
      (await (loading ??= import('./operations.js'))).callMethod(fullName, runtime, given);
    methods[group] = name ? { ...methods[group], [name]: method } : method;
  }
  return methods as OperationMethods;
}
