import type { CallResult } from '../result.js';

/** A result as plain text for a person. Escaping it and cutting it to a platform's size are for the door. */
export function renderResult(result: CallResult, _template?: string): string {
  return result.ok ? JSON.stringify(result.output) : `${result.error.code}: ${result.error.message}`;
}
