import { hash } from 'node:crypto';
import { isObject, type Json, type JsonObject } from '../../core/json.js';

/** An entry of a server's list of tools. */
export type Tool = JsonObject & { name: string };

export function isTool(entry: Json): entry is Tool {
  return isObject(entry) && typeof entry.name === 'string' && entry.name.trim() !== '';
}

/** Covers what a model reads of a tool. The order of keys does not count, since some servers' varies. */
export function digestOf({ description, inputSchema, outputSchema }: Tool): string {
  const text = JSON.stringify([description, inputSchema, outputSchema], (_, value: unknown) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value,
  );
  return `sha256-${hash('sha256', text).slice(0, 32)}`;
}
