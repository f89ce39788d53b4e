import type { Json, JsonObject } from '../../core/json.js';
import { formOf } from '../../kinds/http/template/media-type.js';
import { listOf } from '../../schema/keywords.js';
import { type ApiDocument, asText, objectAt, resolve, tryResolve } from './document.js';
import type { Operation } from './operations.js';
import type { SchemaWriter } from './schemas.js';

interface Replies {
  json?: true;
  accept?: string;
  schema?: JsonObject;
  output?: JsonObject;
}

/** Many documents declare these on every reply. None leads to more data, so they do not change the output's shape. */
const ROUTINE_HEADER =
  /^(access-control-|content-(?!range)|(x-)?rate-?limit|x-(content-type|frame|xss)-)|(request|correlation|trace)-?id$|^(cache-control|connection|date|etag|expires|last-modified|location|pragma|retry-after|server|set-cookie|strict-transport-security|transfer-encoding|vary)$/;

/** Where a success declares headers, such as the link to the next page, the output holds them beside the body. */
export function describeReplies(document: ApiDocument, operation: Operation, writer: SchemaWriter): Replies {
  const declared = successesOf(operation.spec).flatMap((reply) =>
    Object.entries(objectAt(tryResolve(document, reply).headers)),
  );
  const headers = [...new Map(declared.map(([name, header]) => [name.toLowerCase(), header]))].filter(
    ([name]) => /^[\w.-]+$/.test(name) && !ROUTINE_HEADER.test(name),
  );
  const replies = describeBodies(document, operation, writer);
  if (headers.length === 0 || operation.method === 'HEAD') return replies;
  const { $defs, ...body } = replies.schema ?? {};
  const fields = headers.map(([name, header]) => {
    const description = asText(tryResolve(document, header).description);
    return [name, { type: ['string', 'null'], ...(description && { description }) }];
  });
  const properties = { body, headers: { type: 'object', properties: Object.fromEntries(fields) as JsonObject } };
  return {
    ...replies,
    schema: { type: 'object', properties, ...($defs && { $defs }) },
    output: { body: '${body}', headers: Object.fromEntries(headers.map(([name]) => [name, `\${headers."${name}"}`])) },
  };
}

function successesOf({ responses }: JsonObject): Json[] {
  return Object.entries(objectAt(responses)).flatMap(([status, reply]) => (status.startsWith('2') ? [reply] : []));
}

/** What to ask for, and the schema of what comes back where every success is JSON. */
function describeBodies(document: ApiDocument, { spec, method }: Operation, writer: SchemaWriter): Replies {
  let contents: JsonObject[];
  try {
    contents = successesOf(spec).map((reply) => contentOf(document, spec, resolve(document, reply)));
  } catch {
    // A reply that is described elsewhere is passed on unchecked.
    return {};
  }
  const isJson = (type: string): boolean => formOf(type) === 'json';
  const types = contents.flatMap((content) => Object.keys(content));
  const json = types.includes('application/json') ? 'application/json' : types.find(isJson);
  if (json === undefined || method === 'HEAD') return {};
  const accept = {
    ...(types.every((type) => formOf(type) !== 'file') && { json: true as const }),
    ...(json !== 'application/json' && { accept: `${json}, */*;q=0.8` }),
  };
  const written = contents.map((content) => tryResolve(document, content[json]).schema);
  if (!types.every(isJson) || written.includes(undefined)) return accept;
  const distinct = [...new Map(written.map((each) => [JSON.stringify(each), each])).values()];
  const schemas = distinct.map((each) => writer.convert(tryResolve(document, each)));
  const [sole = {}] = schemas;
  // MCP wraps an output unless its schema is plainly an object's.
  if (listOf<Json>(sole.type).includes('object')) sole.type = 'object';
  return { ...accept, schema: writer.finish(schemas.length === 1 ? sole : { anyOf: schemas }) };
}

function contentOf({ version, root }: ApiDocument, spec: JsonObject, { content, schema }: JsonObject): JsonObject {
  if (version !== '2.0' || !schema) return objectAt(content);
  const types = listOf<Json>(spec.produces ?? root.produces ?? ['application/json']).map(asText);
  return Object.fromEntries(types.map((type) => [type, { schema }]));
}
