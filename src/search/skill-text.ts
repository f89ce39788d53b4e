import { isObject, type Json } from '../core/json.js';
import type { Manifest } from '../core/manifest.js';
import { spaced, termsOf } from './terms.js';

/** How much of each part of a skill is read, so that a huge manifest costs no more than a long one. */
export const FIELD_CHARACTERS = 4000;
const PASSAGE_CHARACTERS = 2000;
const MAX_STRINGS = 400;
const SUBSCHEMAS = ['items', 'prefixItems', 'anyOf', 'oneOf', 'allOf', 'additionalProperties'];

/** Each term of a skill, with how often it occurs. A name counts double, and the details count half. */
export function weighTerms(manifest: Manifest, likelyRequests: readonly string[]): Map<string, number> {
  const { id, name, description, group, tags, examples, input_schema } = manifest;
  const fields: [weight: number, texts: (string | undefined)[]][] = [
    [2, [id, name]],
    [1, [description]],
    [1, [group, ...tags]],
    [1, examples.map(({ request }) => request)],
    [0.5, parameterTexts(input_schema, [])],
    [0.5, examples.flatMap(({ input }) => Object.values(input).filter((value) => typeof value === 'string'))],
    [0.5, [...likelyRequests]],
  ];
  const weights = new Map<string, number>();
  for (const [weight, texts] of fields) {
    for (const term of termsOf(texts.join(' ').slice(0, FIELD_CHARACTERS))) {
      weights.set(term, (weights.get(term) ?? 0) + weight);
    }
  }
  return weights;
}

/** A skill as prose for a model, the most telling part first, since models cut off the end. */
export function passageOf(manifest: Manifest, likelyRequests: readonly string[]): string {
  const { id, name, description, tags, examples, input_schema } = manifest;
  const parameters = isObject(input_schema.properties) ? Object.keys(input_schema.properties) : [];
  const lines = [
    `${name ?? spaced(id)}: ${description}`,
    tags.join(', '),
    parameters.map(spaced).join(', '),
    ...examples.map(({ request }) => request),
    ...likelyRequests,
  ];
  return lines
    .filter(Boolean)
    .join('\n')
    .slice(0, PASSAGE_CHARACTERS)
    .replace(/[\ud800-\udbff]$/u, '');
}

/** The names, descriptions and choices of the parameters, at every depth. */
function parameterTexts(schema: Json | undefined, texts: string[]): string[] {
  if (texts.length >= MAX_STRINGS) return texts;
  if (Array.isArray(schema)) for (const branch of schema) parameterTexts(branch, texts);
  if (!isObject(schema)) return texts;
  const choices = Array.isArray(schema.enum) ? schema.enum.slice(0, MAX_STRINGS / 10) : [];
  texts.push(...[schema.description, schema.const, ...choices].filter((text) => typeof text === 'string'));
  for (const named of [schema.properties, schema.$defs, schema.definitions]) {
    for (const [name, child] of isObject(named) ? Object.entries(named) : []) {
      texts.push(name);
      parameterTexts(child, texts);
    }
  }
  for (const keyword of SUBSCHEMAS) parameterTexts(schema[keyword], texts);
  return texts;
}
