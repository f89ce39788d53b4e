import { messageOf } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import { listOf } from '../../schema/keywords.js';
import { type ApiDocument, asText, objectAt, resolve } from './document.js';

export interface Operation {
  /** As in `GET /orders/{id}`. It is what stays the same from one import to the next. */
  key: string;
  method: string;
  path: string;
  operationId: string;
  tags: string[];
  spec: JsonObject;
  /** What the operations of its path share. */
  item: JsonObject;
}

const VERBS = ['get', 'head', 'post', 'put', 'patch', 'delete', 'options', 'trace', 'query'];

export function listOperations(document: ApiDocument): {
  operations: Operation[];
  unreadable: { operation: string; reason: string }[];
} {
  const operations: Operation[] = [];
  const unreadable = [];
  for (const [path, written] of Object.entries(resolve(document, document.root.paths))) {
    if (path.startsWith('x-')) continue;
    try {
      const item = resolve(document, written);
      const usual = Object.entries(item).filter(([key]) => VERBS.includes(key.toLowerCase()));
      for (const [verb, given] of [...usual, ...Object.entries(objectAt(item.additionalOperations))]) {
        const [method, spec] = [verb.toUpperCase(), resolve(document, given)];
        const tags = listOf<Json>(spec.tags).map(asText).filter(Boolean);
        operations.push({
          key: `${method} ${path}`,
          method,
          path,
          operationId: asText(spec.operationId),
          tags,
          spec,
          item,
        });
      }
    } catch (error) {
      unreadable.push({ operation: path, reason: messageOf(error) });
    }
  }
  return { operations, unreadable };
}

/** An operation's own parameters replace those of its path. */
export function parametersOf(document: ApiDocument, { item, spec }: Operation): JsonObject[] {
  const all = [...listOf<Json>(item.parameters), ...listOf<Json>(spec.parameters)].map((each) =>
    resolve(document, each),
  );
  const keyOf = ({ in: place, name }: JsonObject): string =>
    `${asText(place)} ${place === 'header' ? asText(name).toLowerCase() : asText(name)}`;
  return [...new Map(all.map((each) => [keyOf(each), each])).values()];
}
