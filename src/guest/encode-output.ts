import { types } from 'node:util';
import type { Thrown } from '../skill/messages.js';

/** The output as JSON text, or why it cannot be sent. */
export function encodeOutput(output: unknown, maxBytes: number): string | Thrown {
  let json: string | undefined;
  try {
    json = JSON.stringify(output ?? null);
    if (json === undefined) return invalid(`output is a ${typeof output}`);
    if (json.length * 3 > maxBytes && Buffer.byteLength(json) > maxBytes) return { kind: 'too-large', message: '' };
    // Only these two can stand for something that JSON dropped, so most outputs need no walk.
    const loss = json.includes('null') || json.includes('{}') ? findLoss(output) : undefined;
    return loss === undefined ? json : invalid(`output${loss}`);
  } catch (error) {
    const message = error instanceof Error ? error.message : 'toJSON threw';
    return error instanceof RangeError && /string length|call stack/.test(message)
      ? { kind: 'too-large', message }
      : invalid(message);
  }
}

function invalid(message: string): Thrown {
  return { kind: 'invalid-output', message };
}

/** Finds a value that `JSON.stringify` silently turns into `null` or `{}`. Gives its path and what it is. */
function findLoss(value: unknown): string | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : ` is ${value}`;
  if (typeof value !== 'object' || value === null || 'toJSON' in value) return undefined;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const loss = findLoss(value[index]);
      if (loss) return `[${index}]${loss}`;
    }
    return undefined;
  }
  if (value.constructor !== Object) {
    if (types.isPromise(value)) return ' is a Promise (is an await missing?)';
    if (types.isMap(value) || types.isSet(value)) return ` is a ${value.constructor.name}`;
  }
  for (const key of Object.keys(value)) {
    const loss = findLoss((value as Record<string, unknown>)[key]);
    if (loss) return `.${key}${loss}`;
  }
  return undefined;
}
