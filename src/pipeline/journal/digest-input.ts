import { constants } from 'node:buffer';
import { createHash, hash } from 'node:crypto';
import { isObject } from '../../core/json.js';
import { writeInSlices } from '../../core/large-values/slices.js';
import { isLarge } from '../../core/large-values/turns.js';

/** The same for inputs that differ only in the order of their keys. Undefined for what is not JSON, which validation refuses. */
export function digestInput(input: unknown): string | undefined {
  try {
    return hash('sha256', JSON.stringify(input ?? {}, sortKeys), 'base64url');
  } catch {
    return undefined;
  }
}

/** The same digest, without stalling other calls for a large input. */
export async function digestInTurns(input: unknown): Promise<string | undefined> {
  try {
    if (!isLarge(input)) return digestInput(input);
    const digest = createHash('sha256');
    let length = 0;
    await writeInSlices(input, {
      write: (slice) => JSON.stringify(slice, sortKeys),
      // As in the object that `sortKeys` makes, whole numbers come first.
      keysOf: (object) => Object.keys(sortKeys('', object) as object),
      take(text) {
        // A value that shares its parts can have JSON without end.
        if ((length += text.length) > constants.MAX_STRING_LENGTH) throw new RangeError('Too long');
        digest.update(text);
      },
    });
    return digest.digest('base64url');
  } catch {
    return undefined;
  }
}

function sortKeys(_key: string, value: unknown): unknown {
  // JSON would write these as null, and so take them for it.
  if (typeof value === 'number' && !Number.isFinite(value)) throw new TypeError('Not a JSON number');
  return isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}
