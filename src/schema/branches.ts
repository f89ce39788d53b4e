import { isObject, type Json } from '../core/json.js';
import { choicesOf } from './keywords.js';
import type { Shape, Union } from './shape.js';

/** The one branch that an invalid value was meant for, going by its type and then by a field that names its kind. */
export function intendedBranch({ branches }: Union, value: Json): Shape | undefined {
  let likely = branches.filter((branch) => branch.admitsType(value));
  if (likely.length > 1 && isObject(value)) {
    const contradicts = (branch: Shape, key: string): boolean =>
      Object.hasOwn(value, key) &&
      branch.child(key).parts.some((part) => choicesOf(part)?.length === 1) &&
      !branch.child(key).accepts(value[key] as Json);
    likely = likely.filter((branch) => ![...branch.names].some((key) => contradicts(branch, key)));
  }
  return likely.length === 1 ? likely[0] : undefined;
}

/** The union branches and conditional schemas that are known to apply to a value. */
export function chosenBranches(shape: Shape, value: Json): Shape[] {
  if (!shape.branching) return [];
  const sole = shape.unions.flatMap(({ branches }) => {
    const valid = branches.filter((branch) => branch.accepts(value));
    return valid.length === 1 ? valid : [];
  });
  return [...sole, ...shape.consequences(value)];
}
