import { hash } from 'node:crypto';
import { isObject } from '../../skill/json.js';

/** The same for inputs that differ only in the order of their keys. Undefined for what is not JSON, which validation refuses. */
export function digestInput(input: unknown): string | undefined {
  try {
    return hash('sha256', JSON.stringify(input ?? {}, sortKeys), 'base64url');
  } catch {
    return undefined;
  }
}

function sortKeys(_key: string, value: unknown): unknown {
  // JSON would write these as null, and so take them for it.
  if (typeof value === 'number' && !Number.isFinite(value)) throw new TypeError('Not a JSON number');
  return isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}
