import { ERROR_CODES } from '../core/errors.js';

export const text = { type: 'string' };
export const integer = { type: 'integer' };
export const number = { type: 'number' };
export const flag = { type: 'boolean' };
export const time = { type: 'string', format: 'date-time' };
export const errorCode = { type: 'string', enum: ERROR_CODES };

export function object(required: Record<string, object>, optional: Record<string, object> = {}): object {
  return { type: 'object', properties: { ...required, ...optional }, required: Object.keys(required) };
}

/** Like `object`, but TypeScript checks that its required and optional keys are exactly those of `Shape`. */
export function objectLike<Shape>(
  required: Record<Exclude<keyof Shape, OptionalKey<Shape>>, object>,
  optional: Record<OptionalKey<Shape>, object>,
): object {
  return object(required, optional);
}

/** A string property for each of these space-separated names. */
export function texts(names: string): Record<string, object> {
  return Object.fromEntries(names.split(' ').map((name) => [name, text]));
}

export function listOf(items: object): object {
  return { type: 'array', items };
}

export function pageOf(item: object): object {
  return object({ items: listOf(item) }, { next_cursor: text });
}

export function reference(name: string): object {
  return { $ref: `#/components/schemas/${name}` };
}

type OptionalKey<Shape> = { [Key in keyof Shape]-?: object extends Pick<Shape, Key> ? Key : never }[keyof Shape];
