import { isObject, type Json, type JsonObject } from '../core/json.js';
import { nearest } from '../core/nearest.js';
import { intendedBranch } from './branches.js';
import { type Fault, MAX_FAULTS } from './faults.js';
import { choicesOf, mapOf, type Path, typesOf } from './keywords.js';
import type { Shape, Union } from './shape.js';
import { clip, showAll } from './values.js';

const TYPE_NAMES: Record<string, string> = {
  integer: 'an integer',
  object: 'an object',
  array: 'an array',
  null: 'null',
};

/** Why a value is invalid. The search ends after a few faults, however many there are. */
export function explain(shape: Shape, value: Json): Fault[] {
  const faults: Fault[] = [];
  collect(shape, value, [], faults);
  return [...new Map(faults.map((fault) => [JSON.stringify([fault.path, fault.message]), fault])).values()];
}

export function unknownField(shape: Shape, object: JsonObject, path: Path, key: string): Fault {
  const known = [...shape.names].filter((name) => name !== key);
  const suggestion = nearest(
    key,
    known.filter((name) => !Object.hasOwn(object, name)),
  )[0];
  const hint = known.length > 0 ? `the fields are ${showAll(known)}` : 'leave it out';
  return { path: [...path, key], message: `is not a known field${suggestion ? '' : `; ${hint}`}`, suggestion };
}

function collect(shape: Shape, value: Json, path: Path, faults: Fault[]): void {
  if (faults.length > MAX_FAULTS || shape.accepts(value)) return;
  if (!shape.admitsType(value)) return void faults.push(mismatch(path, describe(shape), value));
  const before = faults.length;
  if (isObject(value)) collectFields(shape, value, path, faults);
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && faults.length <= MAX_FAULTS; index++) {
      collect(shape.child(index), value[index] as Json, [...path, index], faults);
    }
  }
  for (const part of shape.parts) {
    const failed = shape.validator.constraints(part).find(({ test }) => !test(value));
    if (!failed) continue;
    const words = (choicesOf(part) ?? []).filter((choice) => typeof choice === 'string');
    const suggestion = typeof value === 'string' ? nearest(value, words)[0] : undefined;
    faults.push({ ...mismatch(path, failed.expected, value), suggestion });
  }
  for (const union of shape.unions) collectUnion(union, value, path, faults);
  for (const consequence of shape.consequences(value)) collect(consequence, value, path, faults);
  if (faults.length === before) faults.push(otherFault(shape, value, path));
}

function collectFields(shape: Shape, object: JsonObject, path: Path, faults: Fault[]): void {
  for (const name of shape.required) {
    if (Object.hasOwn(object, name) || faults.length > MAX_FAULTS) continue;
    const expected = describe(shape.child(name));
    faults.push({ path: [...path, name], message: `is required (${expected})`, expected });
  }
  for (const key in object) {
    if (faults.length > MAX_FAULTS) return;
    if (shape.child(key).forbidden) faults.push(unknownField(shape, object, path, key));
    else collect(shape.child(key), object[key] as Json, [...path, key], faults);
  }
}

function collectUnion(union: Union, value: Json, path: Path, faults: Fault[]): void {
  const valid = union.branches.filter((branch) => branch.accepts(value));
  if (valid.length > 1 && union.exclusive) {
    faults.push({ path, message: `must fit only one of these, but fits ${valid.length}: ${describeEach(valid, 1)}` });
  }
  if (valid.length > 0) return;
  const intended = intendedBranch(union, value);
  if (intended) collect(intended, value, path, faults);
  else faults.push(mismatch(path, describeEach(union.branches, 1), value));
}

/** Bounds, and the rarer keywords, in Ajv's words. */
function otherFault(shape: Shape, value: Json, path: Path): Fault {
  // Referenced schemas come last among the parts, and say more than the reference to them does.
  for (const part of shape.parts.toReversed()) {
    const failure = shape.validator.failure(part, value);
    if (!failure) continue;
    const { unevaluatedProperty, propertyName } = failure.params as Record<string, string | undefined>;
    if (unevaluatedProperty !== undefined) return unknownField(shape, value as JsonObject, path, unevaluatedProperty);
    if (propertyName !== undefined) {
      return {
        path: [...path, propertyName],
        message: `is not an allowed name (${describe(shape.shapeOf([mapOf<Json>(part.propertyNames)]))})`,
      };
    }
    const message =
      failure.keyword === 'not' ? `must not match ${JSON.stringify(part.not)}` : (failure.message ?? 'is invalid');
    return { path, message: clip(message.replace('NOT', 'not'), 200), ...(!isObject(value) && { received: value }) };
  }
  return { path, message: 'is invalid', received: value };
}

function mismatch(path: Path, expected: string, received: Json): Fault {
  return { path, message: `must be ${expected}`, expected, received };
}

function describe(shape: Shape, depth = 0): string {
  if (shape.forbidden) return 'left out';
  const choices = shape.parts.map(choicesOf).find(Boolean);
  if (choices) return `${choices.length > 1 ? 'one of ' : ''}${showAll(choices)}`;
  const types = shape.parts.map(typesOf).findLast(Boolean);
  const [union] = shape.unions;
  if (!types && union && depth < 2) return describeEach(union.branches, depth + 1);
  const kind = types?.map((type) => TYPE_NAMES[type] ?? `a ${type}`).join(' or ');
  if (shape.required.size > 0) {
    const fields = [...shape.required].slice(0, 8).map((name) => {
      const only = shape
        .child(name)
        .parts.map(choicesOf)
        .find((each) => each?.length === 1);
      return only ? `${name} = ${showAll(only)}` : name;
    });
    return clip(`${kind ?? 'an object'} with ${fields.join(', ')}`, 200);
  }
  const limits = shape.parts.flatMap((part) =>
    Object.entries(part).filter(([keyword]) => /^(min|max|exclusiveM|pattern$|format$)/.test(keyword)),
  );
  const detail = limits.map(([keyword, limit]) => `${keyword} ${showAll([limit])}`).join(', ');
  return `${kind ?? 'any value'}${detail && ` with ${clip(detail, 200)}`}`;
}

function describeEach(branches: Shape[], depth: number): string {
  const shown = branches.slice(0, 12).map((branch) => describe(branch, depth));
  return clip([...new Set(shown)].join(', or ') + (branches.length > shown.length ? ', or another form' : ''), 600);
}
