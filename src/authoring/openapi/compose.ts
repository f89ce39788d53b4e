import type { Json, JsonObject } from '../../core/json.js';
import { listOf } from '../../schema/keywords.js';
import { type ApiDocument, asText, objectAt, tryResolve } from './document.js';

const UNIONS = ['anyOf', 'oneOf'];
const MAX_PARTS = 200;

/** A schema and those under its `allOf`, with references followed. The branches of unions count if asked for. */
export function partsOf(document: ApiDocument, written: Json | undefined, withUnions = false): JsonObject[] {
  const keywords = withUnions ? ['allOf', ...UNIONS] : ['allOf'];
  const found = new Set([written]);
  const parts: JsonObject[] = [];
  for (const each of found) {
    const part = tryResolve(document, each);
    parts.push(part);
    for (const keyword of keywords) for (const inner of listOf<Json>(part[keyword])) found.add(inner);
  }
  return parts;
}

export function isReadOnly(document: ApiDocument, field: Json | undefined): boolean {
  return partsOf(document, field).find(({ readOnly }) => readOnly !== undefined)?.readOnly === true;
}

/**
 * Authors mean `allOf` to add fields, but each part is checked alone: a closed one refuses the others' fields, and
 * one may require what another marks `readOnly`. Gives the schema as it was meant, or undefined if it is so already.
 */
export function joinParts(document: ApiDocument, written: JsonObject): JsonObject | undefined {
  if (!written.allOf && !(written.properties && UNIONS.some((keyword) => written[keyword]))) return undefined;
  const parts = partsOf(document, written, true);
  if (parts.length > MAX_PARTS) return undefined;
  const fields = parts.flatMap(({ properties }) => Object.entries(objectAt(properties)));
  const always = partsOf(document, written);
  const readOnly = new Set(
    always
      .flatMap(({ properties }) => Object.entries(objectAt(properties)))
      .flatMap(([name, field]) => (isReadOnly(document, field) ? [name] : [])),
  );
  const isClosed = ({ additionalProperties }: JsonObject): boolean => additionalProperties === false;
  const clashes = parts.some(isClosed) && parts.filter(({ properties }) => properties).length > 1;
  const needsReadOnly = parts.some(({ required, properties }) =>
    listOf<Json>(required)
      .map(asText)
      .some((name) => readOnly.has(name) && !isReadOnly(document, objectAt(properties)[name])),
  );
  if (!clashes && !needsReadOnly) return undefined;

  const seen = new Set<Json>();
  const open = (each: Json): JsonObject => {
    if (seen.has(each)) return {};
    seen.add(each);
    const part = { ...tryResolve(document, each) };
    if (isClosed(part)) delete part.additionalProperties;
    if (part.required) part.required = listOf<Json>(part.required).filter((name) => !readOnly.has(asText(name)));
    for (const keyword of ['allOf', ...UNIONS])
      if (part[keyword]) part[keyword] = listOf<Json>(part[keyword]).map(open);
    return part;
  };
  const whole = open(written);
  if (!always.some(isClosed)) return whole;
  const names = Object.fromEntries(fields.filter(([name]) => !readOnly.has(name)).map(([name]) => [name, {}]));
  const patterns = parts.flatMap(({ patternProperties }) =>
    Object.keys(objectAt(patternProperties)).map((key) => [key, {}] as const),
  );
  return {
    ...whole,
    properties: { ...names, ...objectAt(whole.properties) },
    ...(patterns.length > 0 && {
      patternProperties: { ...Object.fromEntries(patterns), ...objectAt(whole.patternProperties) },
    }),
    additionalProperties: false,
  };
}
