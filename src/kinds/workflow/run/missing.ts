import type { Json, JsonObject } from '../../../core/json.js';
import { type Expression, parseText } from '../../../schema/expressions/expression.js';
import { follow, isPath } from '../../../schema/expressions/paths.js';
import type { Shape } from '../../../schema/shape.js';
import { isContainer } from '../../../schema/values.js';

/** Gives a copy of a step's input, as it was filled from `scope`. */
export type OmitMissing = (value: Json, shape: Shape, scope: JsonObject) => Json;

/** An expression gives null for a path that leads nowhere. In a request, that null would erase the field. */
export function compileOmitMissing(written: Json): OmitMissing {
  if (!isContainer(written)) return (value) => value;
  const members = new Map(
    Object.entries(written).map(([key, inner]) => [key, { omit: compileOmitMissing(inner), holes: holesIn(inner) }]),
  );
  return (value, shape, scope) => {
    const within = (inner: Json, key: string | number): Json =>
      members.get(String(key))?.omit(inner, shape.child(key), scope) ?? inner;
    if (!isContainer(value)) return value;
    if (Array.isArray(value)) return value.map(within);
    const isMissing = (key: string): boolean =>
      members.get(key)?.holes.some((hole) => isPath(hole) && follow(hole, scope) === undefined) ?? false;
    const given = Object.entries(value).filter(
      ([key, inner]) => inner !== null || shape.required.has(key) || !isMissing(key),
    );
    return Object.fromEntries(given.map(([key, inner]) => [key, within(inner, key)]));
  };
}

function holesIn(written: Json): Expression[] {
  if (typeof written !== 'string') return [];
  return parseText(written).flatMap((piece) => (typeof piece === 'string' ? [] : [piece.expression]));
}
