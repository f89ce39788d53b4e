import { messageOf, SkillError } from '../core/errors.js';
import { isObject, type JsonObject } from '../core/json.js';
import { stringifyInSlices } from '../core/large-values/slices.js';
import { inTurns } from '../core/large-values/steps.js';
import { cached } from '../core/maps.js';
import type { Repair } from '../core/result.js';
import { unknownField } from './explain.js';
import { asRefusal, type Fault, invalid, MAX_FAULTS } from './faults.js';
import type { ValueLimits } from './limits.js';
import { maxValuesIn, parseJson } from './parse-json.js';
import { PlainCopy, tooManyBytes } from './plain-json.js';
import type { Repaired } from './repair.js';
import { Copied, createPreparer } from './prepare.js';
import { exposeRounding } from './rounded-integers.js';
import { Shape } from './shape.js';
import { formatPath, show } from './values.js';

export interface ValidInput {
  value: JsonObject;
  json: string;
  repairs: Repair[] | undefined;
}

/** Takes a schema that `checkSchema` returned. The function it gives throws `INVALID_INPUT` or `TOO_LARGE`. */
export function compileInput(schema: JsonObject): (input: unknown, limits: ValueLimits) => ValidInput {
  const check = compileInputCheck(schema);
  return (input, limits) => {
    const { value, repairs } = check(input, limits);
    return { value, json: inputJson(value, limits), repairs };
  };
}

/** The second half of `compileInput`. Throws `TOO_LARGE`. */
export function inputJson(value: JsonObject, limits: ValueLimits): string {
  return withinLimit(JSON.stringify(value), limits);
}

export async function inputJsonInTurns(value: JsonObject, limits: ValueLimits): Promise<string> {
  return withinLimit((await stringifyInSlices(value)).join(''), limits);
}

/** Does the longest part of a large input's check. The check takes what this gives in place of the input. */
export async function copyInTurns(input: object, limits: ValueLimits): Promise<Copied> {
  const copy = new PlainCopy(limits);
  try {
    return new Copied(copy, await inTurns(copy.inSteps(input)));
  } catch (error) {
    throw asRefusal('input', error);
  }
}

function withinLimit(json: string, limits: ValueLimits): string {
  if (exceeds(json, limits)) throw tooManyBytes(limits);
  return json;
}

/** The first half of `compileInput`. */
export function compileInputCheck(
  schema: JsonObject,
  fillsDefaults = true,
): (input: unknown, limits: ValueLimits) => Omit<ValidInput, 'json'> {
  const shape = Shape.of(schema);
  const prepare = createPreparer(shape, fillsDefaults);
  const closed = refusesUndeclared(shape);
  return (input, limits) => {
    try {
      const { value, repaired, faults } = prepare(
        typeof input === 'string' ? parse(input, limits) : (input ?? {}),
        limits,
      );
      if (!isObject(value)) {
        throw invalid('input', [{ path: [], message: 'must be an object', expected: 'an object', received: value }]);
      }
      if (closed) addUndeclared(shape, value, faults);
      if (faults.length > 0) throw invalid('input', faults);
      return { value, repairs: repaired && listRepairs(repaired) };
    } catch (error) {
      throw asRefusal('input', error);
    } finally {
      shape.validator.forget();
    }
  };
}

/** A root with `properties` and no rule for other keys rejects them, so that a misspelt key is an error. */
export function refusesUndeclared(shape: Shape): boolean {
  const speaks = (schema: JsonObject): boolean =>
    (schema.additionalProperties ?? schema.unevaluatedProperties ?? false) !== false;
  return listsFields(shape, new Map()) && !shape.possible.some(speaks);
}

function listsFields(shape: Shape, known: Map<Shape, boolean>): boolean {
  const lists = (branch: Shape): boolean => !branch.admitsType({}) || listsFields(branch, known);
  return cached(
    known,
    shape,
    () =>
      shape.parts.some((part) => 'properties' in part) || shape.unions.some(({ branches }) => branches.every(lists)),
  );
}

function addUndeclared(shape: Shape, value: JsonObject, faults: Fault[]): void {
  let added = 0;
  for (const key in value) {
    if (shape.declares(key) || faults.some(({ path }) => path[0] === key)) continue;
    faults.splice(added++, 0, unknownField(shape, value, [], key));
    if (added > MAX_FAULTS) return;
  }
}

function parse(text: string, limits: ValueLimits): unknown {
  if (exceeds(text, limits)) throw tooManyBytes(limits);
  try {
    return parseJson(exposeRounding(text.trim()) || '{}', maxValuesIn(limits.input_bytes));
  } catch (error) {
    if (error instanceof SkillError) throw error;
    const where = /position \d+/.exec(messageOf(error));
    const message = `is not valid JSON${where ? ` at ${where[0]}` : ''}, or was cut off: ${show(text)}. Send the whole object`;
    throw invalid('input', [{ path: [], message }]);
  }
}

/** A UTF-16 unit is at most three UTF-8 bytes, so most texts pass without counting their bytes. */
function exceeds(text: string, { input_bytes }: ValueLimits): boolean {
  return text.length * 3 > input_bytes && Buffer.byteLength(text) > input_bytes;
}

function listRepairs({ notes, count }: Repaired): Repair[] {
  const repairs = notes.map(({ path, message }) => ({ path: formatPath(path), message }));
  if (count > notes.length) repairs.push({ path: '', message: `and ${count - notes.length} more repairs` });
  return repairs;
}
