import type { Json } from '../../src/core/json.js';
import { t } from './words.js';

/** Throws an error that names the field. */
export function parseJson(text: string, field: string): Json {
  try {
    return JSON.parse(text, refuseRounded) as Json;
  } catch (error) {
    throw new Error(t('{field} is not valid: {cause}', { field, cause: (error as Error).message }), { cause: error });
  }
}

function refuseRounded(_key: string, value: unknown): unknown {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    throw new Error(t('a number this large would be rounded. Send it as a string.'));
  }
  return value;
}
