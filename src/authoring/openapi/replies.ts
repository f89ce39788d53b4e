import type { Json, JsonObject } from '../../core/json.js';
import { formOf } from '../../kinds/http/template/media-type.js';
import { listOf } from '../../schema/keywords.js';
import { type ApiDocument, asText, objectAt, resolve } from './document.js';
import type { Operation } from './operations.js';
import type { SchemaWriter } from './schemas.js';

/** What to ask for, and the schema of what comes back where every success is JSON. */
export function describeReplies(
  document: ApiDocument,
  { spec, method }: Operation,
  writer: SchemaWriter,
): { accept?: string; schema?: JsonObject } {
  let contents: JsonObject[];
  try {
    const successes = Object.entries(objectAt(spec.responses)).filter(([status]) => status.startsWith('2'));
    contents = successes.map(([, reply]) => contentOf(document, spec, resolve(document, reply)));
  } catch {
    // A reply that is described elsewhere is passed on unchecked.
    return {};
  }
  const isJson = (type: string): boolean => formOf(type) === 'json';
  const types = contents.flatMap((content) => Object.keys(content));
  const json = types.includes('application/json') ? 'application/json' : types.find(isJson);
  if (json === undefined || method === 'HEAD') return {};
  const accept = json === 'application/json' ? {} : { accept: `${json}, */*;q=0.8` };
  const written = contents.map((content) => objectAt(content[json]).schema);
  if (!types.every(isJson) || written.includes(undefined)) return accept;
  const distinct = [...new Map(written.map((each) => [JSON.stringify(each), each])).values()];
  const schemas = distinct.map((each) => writer.convert(inlined(document, each)));
  const [sole = {}] = schemas;
  // MCP shows an output's schema only where that is plainly an object's.
  if (listOf<Json>(sole.type).includes('object')) sole.type = 'object';
  return { ...accept, schema: writer.finish(schemas.length === 1 ? sole : { anyOf: schemas }) };
}

function contentOf({ version, root }: ApiDocument, spec: JsonObject, { content, schema }: JsonObject): JsonObject {
  if (version !== '2.0' || !schema) return objectAt(content);
  const types = listOf<Json>(spec.produces ?? root.produces ?? ['application/json']).map(asText);
  return Object.fromEntries(types.map((type) => [type, { schema }]));
}

function inlined(document: ApiDocument, schema: Json | undefined): Json | undefined {
  try {
    return resolve(document, schema);
  } catch {
    return schema;
  }
}
