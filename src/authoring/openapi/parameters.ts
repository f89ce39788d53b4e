import { quote } from '../../config/yaml/finding.js';
import type { JsonObject } from '../../core/json.js';
import { essenceOf, formOf } from '../../kinds/http/template/media-type.js';
import { isOwnHeader, type Place, STYLES } from '../../kinds/http/template/template.js';
import { type ApiDocument, asText, objectAt, tryResolve } from './document.js';
import type { RequestDraft } from './request-draft.js';

export const PLACES: ReadonlyMap<string, Place> = new Map([
  ['path', 'path'],
  ['query', 'query'],
  ['header', 'headers'],
  ['cookie', 'cookies'],
]);
const DELIMITED = new Map([
  ['ssv', 'spaceDelimited'],
  ['pipes', 'pipeDelimited'],
  ['tsv', 'tabDelimited'],
]);
/** OpenAPI describes these elsewhere, and a credential is never a model's to give. */
const NOT_PARAMETERS = /^(accept|content-type|authorization)$/i;

/** Adds the parameters to the draft, and gives the path with its values filled in. */
export function addParameters(draft: RequestDraft, path: string, parameters: JsonObject[]): string {
  // Some documents tell the operations of one path apart by a fragment.
  const [route = '', ...search] = path.replace(/#.*/s, '').replace(/^\/?/, '/').split('?');
  const holes = new Map<string, string>();
  const filled = route.replace(/\{([^{}/]+)\}|\$(?=\{)|[{}]/g, (found, name?: string) => {
    if (name === undefined) return found === '$' ? '%24' : encodeURIComponent(found);
    const declared = parameters.find((each) => each.in === 'path' && asText(each.name) === name);
    const hole =
      holes.get(name) ?? addParameter(draft, 'path', declared ?? { name, in: 'path', schema: { type: 'string' } });
    holes.set(name, hole);
    return hole;
  });
  for (const parameter of parameters) {
    const [place, name] = [PLACES.get(asText(parameter.in)), asText(parameter.name)];
    if (parameter.in === 'body' || parameter.in === 'formData') continue;
    if (parameter.in === 'querystring') {
      addParameter(draft, 'query', asExploded(draft.document, parameter));
      continue;
    }
    if (!place || !name) throw new Error(`The parameter ${quote(name)} lacks a name, or a known place under "in".`);
    if (place === 'path' || draft.has(place, name)) continue;
    if (place !== 'headers' || !(NOT_PARAMETERS.test(name) || isOwnHeader(name))) addParameter(draft, place, parameter);
  }
  const fixed = search
    .join('?')
    .split('&')
    .filter((pair) => pair !== '' && !/[{}]/.test(pair));
  return fixed.length > 0 ? `${filled}?${fixed.join('&')}` : filled;
}

/** In 3.2, one parameter may stand for the whole query. */
function asExploded(document: ApiDocument, { content, ...parameter }: JsonObject): JsonObject {
  const [type = '', media] = Object.entries(objectAt(content))[0] ?? [];
  if (essenceOf(type) !== 'application/x-www-form-urlencoded')
    throw new Error('Its whole query is one value that is not a form.');
  return { ...parameter, in: 'query', schema: tryResolve(document, media).schema ?? { type: 'object' } };
}

/** Only what differs from the defaults of an `http` skill. */
export function stylingOf(document: ApiDocument, parameter: JsonObject, place: Place): JsonObject {
  const [usual] = STYLES[place];
  let { style = usual, explode } = parameter;
  if (document.version === '2.0' && parameter.type === 'array') {
    style = DELIMITED.get(asText(parameter.collectionFormat)) ?? usual;
    explode = parameter.collectionFormat === 'multi';
  }
  const [mediaType = asText(parameter.contentType)] = Object.keys(objectAt(parameter.content));
  if (formOf(mediaType) === 'json' && parameter.style === undefined) return { style: 'json' };
  const differs =
    typeof explode === 'boolean' && explode !== (style === 'form' || style === 'cookie') && style !== 'deepObject';
  const reserved = parameter.allowReserved === true && (place === 'query' || place === 'path');
  return { ...(style !== usual && { style }), ...(differs && { explode }), ...(reserved && { allow_reserved: true }) };
}

/** Gives what stands for it in a path. */
function addParameter(draft: RequestDraft, place: Place, parameter: JsonObject): string {
  const { document } = draft;
  const name = asText(parameter.name);
  const [content] = Object.values(objectAt(parameter.content));
  const written = objectAt(
    parameter.schema ?? tryResolve(document, content).schema ?? (document.version === '2.0' ? parameter : {}),
  );
  let required = place === 'path' || parameter.required === true;
  const { default: fallback, type } = tryResolve(document, written);
  const keepsDefault = fallback != null && (required || place === 'headers');
  const description = asText(parameter.description);
  const schema = draft.schemas.convert({
    ...written,
    ...(description && { description }),
    ...(keepsDefault && { default: null }),
  });
  if (keepsDefault) {
    schema.default = type === 'string' ? asText(fallback) : fallback;
    required = false;
  }
  // Generators call a value of unknown type an object, and one with no fields could never fill a path.
  if (place === 'path' && schema.type === 'object' && !schema.properties) schema.type = ['string', 'object'];
  const value = draft.addField(name, asText(parameter.in), schema, required);
  const styling = stylingOf(document, parameter, place);
  const styled = Object.keys(styling).length > 0;
  if (place === 'path' && !styled) return value;
  draft.set(place, name, styled ? { value, ...styling } : value);
  return `{${name}}`;
}
