import type { Json, JsonObject } from '../../core/json.js';
import { essenceOf, formOf } from '../../kinds/http/template/media-type.js';
import { isReading } from '../../kinds/http/template/template.js';
import { listOf } from '../../schema/keywords.js';
import { isReadOnly, joinParts, partsOf } from './compose.js';
import { type ApiDocument, asText, objectAt, resolve, tryResolve } from './document.js';
import type { Operation } from './operations.js';
import { stylingOf } from './parameters.js';
import { literal, type RequestDraft } from './request-draft.js';

const FORM = 'application/x-www-form-urlencoded';
const MULTIPART = 'multipart/form-data';
const MERGE_PATCH = 'application/merge-patch+json';
/** The start of an object or a list in JSON. */
const JSON_TEXT = String.raw`^\s*(\{\s*["}]|\[\s*([-0-9"{\[\]]|true|false|null))`;
const FILE = { type: 'string', format: 'file' };
const MAX_DEPTH = 8;

/** Makes the whole body the field `body`, so that it may be of any type and clashes with no parameter. */
export function addBody(
  draft: RequestDraft,
  operation: Operation,
  parameters: JsonObject[],
  warnings: Set<string>,
): void {
  const { document, http } = draft;
  const body =
    document.version === '2.0'
      ? olderBody(document, operation, parameters)
      : resolve(document, operation.spec.requestBody);
  const [type, media] = Object.entries(objectAt(body.content)).sort(([a], [b]) => rank(a) - rank(b))[0] ?? [];
  if (type === undefined) return;
  if (isReading(operation.method)) {
    if (body.required === true) throw new Error(`It needs a body, which a ${operation.method} request cannot have.`);
    return void warnings.add(`The body of a ${operation.method} request was left out.`);
  }
  const { schema: written, encoding } = resolve(document, media);
  const kind = kindOf(type, tryResolve(document, written));
  const schema = schemaOf(draft, kind, type, written, operation.method);
  if (asText(body.description)) schema.description = asText(body.description);
  const needsFields = listOf(tryResolve(document, written).required).length > 0;
  http[kind] = draft.addField(
    'body',
    'request',
    schema,
    body.required === true || (needsFields && body.required !== false),
  );
  if (kind === 'form' || kind === 'multipart') {
    const encodings = Object.entries(objectAt(encoding))
      .map(
        ([name, each]) =>
          [name, kind === 'form' ? stylingOf(document, objectAt(each), 'query') : partType(each)] as const,
      )
      .filter(([, each]) => Object.keys(each).length > 0);
    if (encodings.length > 0) http.encoding = Object.fromEntries(encodings);
  } else if (type !== 'application/json' && !type.includes('*')) draft.set('headers', 'Content-Type', literal(type));
}

function rank(type: string): number {
  const essence = essenceOf(type);
  return [
    essence === MERGE_PATCH,
    essence === 'application/json',
    formOf(type) === 'json',
    essence === FORM,
    essence === MULTIPART,
    true,
  ].indexOf(true);
}

function kindOf(type: string, schema: JsonObject): 'json' | 'form' | 'multipart' | 'body' {
  if (essenceOf(type) === MULTIPART) return 'multipart';
  if (isBinary(schema) && formOf(type) !== 'json') return 'body';
  if (essenceOf(type) === FORM) return schema.type === 'string' ? 'body' : 'form';
  return formOf(type) === 'json' || (/^(\*|application)\/\*/.test(type) && Object.keys(schema).length > 0)
    ? 'json'
    : 'body';
}

function schemaOf(
  draft: RequestDraft,
  kind: string,
  type: string,
  written: Json | undefined,
  method: string,
): JsonObject {
  if (kind === 'multipart') return withFiles(draft, written, 0);
  // Generators call JSON binary where the server reads it as a stream.
  if (kind === 'json' && isBinary(tryResolve(draft.document, written))) return jsonSchemaOf(draft, type, {}, method);
  if (kind === 'json') return jsonSchemaOf(draft, type, written, method);
  if (kind !== 'body') return draft.schemas.convert(written);
  if (formOf(type) === 'file' || isBinary(tryResolve(draft.document, written))) return { ...FILE };
  return { type: 'string', description: `The body, as ${type}.` };
}

function jsonSchemaOf(
  { document, schemas }: RequestDraft,
  type: string,
  written: Json | undefined,
  method: string,
): JsonObject {
  const merges = essenceOf(type) === MERGE_PATCH;
  const schema = merges || method === 'PATCH' ? schemas.convertPatch(written, merges) : schemas.convert(written);
  const parts = partsOf(document, written, true);
  const types = parts.flatMap((part) => part.type ?? []);
  if (parts[0]?.type !== undefined || types.includes('string') || schema.not) return schema;
  // A model often gives a body as JSON text. Only a schema that refuses that text has it read as JSON.
  return { ...schema, not: { type: 'string', pattern: JSON_TEXT } };
}

/** Binary data is a file only here: the same schema may serve a JSON body too. */
function withFiles(draft: RequestDraft, written: Json | undefined, depth: number): JsonObject {
  const whole = tryResolve(draft.document, written);
  const { properties, items, allOf, anyOf, oneOf, ...rest } = joinParts(draft.document, whole) ?? whole;
  if (isBinary(rest)) return { ...FILE, ...(asText(rest.description) && { description: asText(rest.description) }) };
  if (depth >= MAX_DEPTH) return draft.schemas.convert(written);
  const offered = Object.entries(objectAt(properties)).filter(([, field]) => !isReadOnly(draft.document, field));
  const required = listOf<string>(rest.required).filter(
    (name) => !isReadOnly(draft.document, objectAt(properties)[name]),
  );
  const schema = draft.schemas.convert({ ...rest, required });
  const branches = (list: Json | undefined): Json[] =>
    listOf<Json>(list).map((each) => withFiles(draft, each, depth + 4));
  if (allOf) schema.allOf = branches(allOf);
  if (anyOf ?? oneOf) schema.anyOf = branches(anyOf ?? oneOf);
  if (items) schema.items = withFiles(draft, items, MAX_DEPTH);
  if (!properties) return schema;
  const fields = offered.map(([name, field]) => [name, withFiles(draft, field, Math.max(depth + 1, 6))]);
  return { ...schema, properties: Object.fromEntries(fields) as JsonObject };
}

function isBinary({ type, format, contentMediaType, contentEncoding }: JsonObject): boolean {
  return (
    type === 'file' ||
    format === 'binary' ||
    (!contentEncoding && formOf(asText(contentMediaType) || 'text/') === 'file')
  );
}

function partType(encoding: Json): JsonObject {
  const type = asText(objectAt(encoding).contentType);
  return type && !/[*,]/.test(type) ? { content_type: type } : {};
}

/** The body and form parameters of 2.0, as the request body of 3.0. */
function olderBody({ root }: ApiDocument, { spec }: Operation, parameters: JsonObject[]): JsonObject {
  const consumes = listOf<Json>(spec.consumes ?? root.consumes).map(asText);
  const body = parameters.find((each) => each.in === 'body');
  if (body) {
    const types = consumes.length > 0 ? consumes : ['application/json'];
    return { ...body, content: Object.fromEntries(types.map((type) => [type, { schema: body.schema ?? {} }])) };
  }
  const fields = parameters.filter((each) => each.in === 'formData');
  if (fields.length === 0) return {};
  const properties = Object.fromEntries(fields.map((field) => [asText(field.name), field]));
  const required = fields.filter((field) => field.required === true).map(({ name }) => asText(name));
  const multipart = fields.some(isBinary) || (consumes.includes(MULTIPART) && !consumes.includes(FORM));
  const schema = { type: 'object', properties, required };
  return { content: { [multipart ? MULTIPART : FORM]: { schema, encoding: properties } } };
}
