import { hash } from 'node:crypto';
import { MAX_ID, MAX_PREFIX, wordsOf } from '../importing/names.js';
import type { Operation } from './operations.js';

const FILLER = new Set(['a', 'an', 'the', 'api', 'apis', 'rest', 'http', 'openapi', 'swagger']);

export function prefixFor(title: string): string {
  const words = wordsOf(title.toLowerCase()).filter((word) => !FILLER.has(word));
  const prefix = words
    .slice(0, 2)
    .join('-')
    .replace(/^[\d-]+/, '');
  return prefix.slice(0, MAX_PREFIX).replace(/-$/, '') || 'api';
}

/**
 * Gives each operation its id, by key. No id depends on the order of the document or on a filter.
 * `earlier` holds the ids from an earlier import, and `taken` those of all the project's skills.
 */
export function assignIds(
  operations: Operation[],
  prefix: string,
  earlier: ReadonlyMap<string, string>,
  taken: ReadonlySet<string>,
): Map<string, string> {
  const plain = (operation: Operation): string => [prefix, ...namesOf(operation, prefix)].join('-');
  const uses = new Map<string, number>();
  for (const id of operations.map(plain)) uses.set(id, (uses.get(id) ?? 0) + 1);
  const used = new Set(taken);
  const choose = (operation: Operation): string => {
    let id = plain(operation);
    if (id.length <= MAX_ID && uses.get(id) === 1 && !used.has(id)) return id;
    for (let salt = ''; used.has((id = shorten(operation, prefix, salt))) || uses.has(id); ) salt += '+';
    used.add(id);
    return id;
  };
  return new Map(operations.map((operation) => [operation.key, earlier.get(operation.key) ?? choose(operation)]));
}

function namesOf({ operationId, method, path }: Operation, prefix: string): string[] {
  const named = wordsOf(operationId);
  if (named.length === 0) {
    const route = path.replace(/\{([^{}]*)\}\/?$/, 'by $1').replace(/\{[^{}]*\}/g, '');
    return [method.toLowerCase(), ...wordsOf(route).filter((word) => !prefix.split('-').includes(word))];
  }
  const joined = named.join('-');
  return joined.startsWith(`${prefix}-`) ? joined.slice(prefix.length + 1).split('-') : named;
}

/** Keeps the verb and the last words, which say the most. */
function shorten(operation: Operation, prefix: string, salt: string): string {
  const [verb = '', ...rest] = namesOf(operation, prefix);
  const suffix = `-${hash('sha256', operation.key + salt).slice(0, 6)}`;
  const room = MAX_ID - suffix.length;
  const words = rest.slice(-room);
  while (words.length > 1 && [prefix, verb, ...words].join('-').length > room) words.shift();
  return [prefix, verb, ...words].join('-').slice(0, room).replace(/-$/, '') + suffix;
}
