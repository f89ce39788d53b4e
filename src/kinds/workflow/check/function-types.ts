import { nearest } from '../../../core/nearest.js';
import { jmespath } from '../../../schema/expressions/expression.js';
import {
  ANY,
  arrayOf,
  BOOLEAN,
  describeKinds,
  describeType,
  itemType,
  mayBe,
  NUMBER,
  present,
  STRING,
  union,
  type ValueType,
} from './value-type.js';

/** The library's codes for what a function takes: a kind, and for an array perhaps its items' kind. */
const TAKES =
  'number any string array object boolean expression null array:number array:string array:object array:array'
    .split(' ')
    .map((entry) => entry.split(':') as [string, string?]);

type Result = (args: ValueType[]) => ValueType;

const RESULTS: Record<string, Result> = {
  'abs avg ceil floor find_first find_last length sum to_number': () => NUMBER,
  'join lower upper pad_left pad_right replace to_string trim trim_left trim_right type': () => STRING,
  'contains starts_with ends_with': () => BOOLEAN,
  'keys split': () => arrayOf(STRING),
  'items to_array values zip': () => arrayOf(ANY),
  'reverse sort sort_by': ([list = ANY]) => present(list),
  'max min max_by min_by': ([list = ANY]) => itemType(list),
  map: ([each = ANY]) => arrayOf(each),
  not_null: (args) => union([...args.map(present), args.at(-1) ?? []]),
};

/** `references` says which arguments are written with `&`; their types are those of their results. */
export function typeOfCall(
  name: string,
  args: ValueType[],
  references: boolean[],
  report: (message: string, fix?: string) => void,
): ValueType {
  const table = jmespath().TreeInterpreter.runtime._functionTable;
  const signature = Object.hasOwn(table, name) ? table[name]?._signature : undefined;
  if (!signature) {
    const [near] = nearest(name, Object.keys(table));
    report(`there is no function ${name}()`, near && `Did you mean ${near}()?`);
    return ANY;
  }
  const least = signature.filter(({ optional }) => !optional).length;
  if (args.length < least || (args.length > signature.length && !signature.at(-1)?.variadic)) {
    report(`${name}() takes ${least} argument${least === 1 ? '' : 's'}, not ${args.length}`);
    return ANY;
  }
  for (const [index, arg] of args.entries()) {
    const wanted = (signature[index] ?? signature.at(-1))?.types.flatMap((code) => TAKES.slice(code, code + 1)) ?? [];
    const fits = ([kind, item]: (typeof TAKES)[number]): boolean =>
      references[index] || kind === 'expression'
        ? references[index] === (kind === 'expression')
        : kind === 'any' || (mayBe(arg, kind) && (!item || mayBe(itemType(arg), item)));
    if (wanted.some(fits)) continue;
    const kinds = wanted.map(([kind, item]) =>
      item ? `array of ${item}s` : kind.replace('expression', 'expression after &'),
    );
    report(`argument ${index + 1} of ${name}() must be ${describeKinds(kinds)}, not ${describeArgument(arg)}`);
  }
  return Object.entries(RESULTS).find(([names]) => names.split(' ').includes(name))?.[1](args) ?? ANY;
}

function describeArgument(type: ValueType): string {
  const items = present(itemType(type));
  return describeType(type) + (items.length > 0 ? ` whose items are each ${describeType(items)}` : '');
}
