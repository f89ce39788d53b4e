import type { Json, JsonObject } from '../core/json.js';
import { mapChildren, typedChild, unquoteNumber } from '../core/typed-text.js';
import { choicesOf, type Path } from './keywords.js';
import type { Shape } from './shape.js';
import { isContainer } from './values.js';

/**
 * A value from a YAML file as its schema means it: the text as typed where a string is wanted, and a quoted number as
 * the number where one is. `typed` is from `YamlFile.typedAt`. Gives a copy.
 */
export function asTyped(value: Json, typed: Json, shape: Shape): Json {
  return read(value, typed, [shape], true);
}

/** As `asTyped`, for a value of which only some parts are from the file. It leaves alone what `typed` has no text for. */
export function typedPartsOf(value: Json, typed: Json, shape: Shape): Json {
  return read(value, typed, [shape], false);
}

/** The same for the values that a schema itself holds, in place. `places` has each of its parts, with the way to it. */
export function readOwnValues(root: Shape, places: Map<JsonObject, Path>, typed: Json): void {
  for (const [schema, path] of places) {
    const own = path.reduce(typedChild, typed);
    // Choices are judged by the type alone, since they would vouch for themselves.
    const type = (): Shape => root.shapeOf([schema.type === undefined ? true : { type: schema.type }]);
    const whole = (): Shape => root.shapeOf([schema]);
    for (const [keyword, shapeOf] of Object.entries({ const: type, enum: type, default: whole, examples: whole })) {
      const value = schema[keyword];
      if (value === undefined) continue;
      const [inner, shape] = [typedChild(own, keyword), shapeOf()];
      schema[keyword] =
        Array.isArray(value) && (keyword === 'enum' || keyword === 'examples')
          ? value.map((item, at) => asTyped(item, typedChild(inner, at), shape))
          : asTyped(value, inner, shape);
    }
  }
}

/** `shapes` are alternatives. */
function read(value: Json, typed: Json, shapes: Shape[], whole: boolean): Json {
  if (value === null || (typed === null && !whole)) return value;
  if (isContainer(value)) {
    const forms = shapes.flatMap((shape) => formsOf(shape, value));
    return mapChildren(value, (inner, key) => read(inner, typedChild(typed, key), childrenOf(forms, key), whole));
  }
  const takes = (sample: Json): boolean => shapes.length === 0 || shapes.some((shape) => takesType(shape, sample));
  const text = typeof typed === 'string' ? typed : String(value);
  if (typeof value === 'string') {
    const number = unquoteNumber(text);
    return typeof number === 'number' && !takes(text) && takes(number) ? number : text;
  }
  if (typeof typed === 'string' && isLongInteger(typed)) return typed;
  return takes(text) && (!takes(value) || isCode(text)) ? text : value;
}

export function isLongInteger(text: string): boolean {
  return /^[-+]?\d+$/.test(text) && !Number.isSafeInteger(Number(text));
}

/** Nobody writes a quantity as `01234` or `+4700000000`, so these are text wherever text may stand. */
function isCode(text: string): boolean {
  return /^(0\d+|\+\d{7,})$/.test(text);
}

function takesType(shape: Shape, sample: Json): boolean {
  const listed = (part: JsonObject): boolean =>
    choicesOf(part)?.some((choice) => (typeof sample === 'string' ? typeof choice === 'string' : choice === sample)) ??
    true;
  return (
    shape.admitsType(sample) &&
    shape.parts.every(listed) &&
    shape.unions.every(({ branches }) => branches.some((branch) => takesType(branch, sample)))
  );
}

/** The shape itself, and each branch of it that may hold this list or object. */
function formsOf(shape: Shape, value: Json): Shape[] {
  if (!shape.branching) return [shape];
  const forms = new Set([shape]);
  for (const form of forms) {
    for (const branch of form.unions.flatMap(({ branches }) => branches))
      if (branch.admitsType(value)) forms.add(branch);
  }
  return [...forms];
}

function childrenOf(forms: Shape[], key: string | number): Shape[] {
  return forms.map((form) => form.child(key)).filter(({ parts }) => parts.length > 0);
}
