import { types } from 'node:util';
import type { Thrown } from '../core/messages.js';

/** The output as JSON text, or why it cannot be sent. */
export function encodeOutput(output: unknown, maxBytes: number): string | Thrown {
  let json: string | undefined;
  try {
    json = JSON.stringify(output ?? null);
    if (json === undefined) return invalid(`output is a ${typeof output}`);
    if (json.length * 3 > maxBytes && Buffer.byteLength(json) > maxBytes) return { kind: 'too-large', message: '' };
    const loss = findLoss(output);
    return loss === undefined ? json : invalid(`output${loss}`);
  } catch (error) {
    const message = error instanceof Error ? error.message : 'toJSON threw';
    return error instanceof RangeError && /string length|call stack/.test(message)
      ? { kind: 'too-large', message }
      : invalid(message);
  }
}

/** JSON text for the cache, an event or a dependency. Throws for what JSON would lose, calling the value `name`. */
export function encodeValue(value: unknown, name: string): string | undefined {
  const json: string | undefined = JSON.stringify(value);
  const loss = findLoss(value);
  if (loss === undefined) return json;
  throw Object.assign(new TypeError(`JSON cannot hold this: ${name}${loss}.`), { retryable: false });
}

function invalid(message: string): Thrown {
  return { kind: 'invalid-output', message };
}

/** Finds a value that `JSON.stringify` silently empties. Gives its path and what it is. */
function findLoss(value: unknown): string | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : ` is ${value}`;
  if (typeof value !== 'object' || value === null) return undefined;
  if ('toJSON' in value)
    return types.isDate(value) && Number.isNaN(value.getTime()) ? ' is an invalid Date' : undefined;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const loss = findLoss(value[index]);
      if (loss) return `[${index}]${loss}`;
    }
    return undefined;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) {
    if (types.isPromise(value)) return ' is a Promise (is an await missing?)';
    const kind = opaqueKind(value);
    if (kind) return ` is ${/^[aeio]/i.test(kind) ? 'an' : 'a'} ${kind}`;
  }
  // V8 reads properties quickest in this loop, where it also removes the test for own keys.
  for (const key in value) {
    if (!Object.prototype.hasOwnProperty.call(value, key)) continue;
    const loss = findLoss((value as Record<string, unknown>)[key]);
    if (loss) return `.${key}${loss}`;
  }
  return undefined;
}

/** The name of a built-in whose content is in no property. An instance of the author's own class has none. */
function opaqueKind(value: object): string | undefined {
  if (value instanceof Error) return 'Error (throw it, or give its message)';
  if (types.isMap(value) || types.isSet(value)) return value.constructor.name;
  if (Object.keys(value).length > 0) return undefined;
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  if (tag !== 'Object') return types.isBoxedPrimitive(value) ? undefined : tag;
  return Symbol.iterator in value || Symbol.asyncIterator in value ? 'iterable' : undefined;
}
