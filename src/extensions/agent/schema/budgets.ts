import type { Json, JsonObject } from '../../../core/json.js';
import { listOf, mapOf, subschemas } from '../../../schema/keywords.js';

/** Takes each strict schema of one request in turn, and says why there is no room for it, if so. */
export type Budget = (schema: JsonObject) => string | undefined;

export function openAiBudget(): Budget {
  return (schema) => {
    const parts = partsOf(schema);
    const names = parts.flatMap((part) => [...Object.keys(mapOf(part.properties)), ...Object.keys(mapOf(part.$defs))]);
    const enums = parts.map((part) => listOf<Json>(part.enum).map((choice) => JSON.stringify(choice)));
    const longEnums = enums.filter(({ length }) => length > 250).map((choices) => choices.join('').length);
    return firstExcess('OpenAI', 'in a strict tool', [
      [names.length, 5000, 'properties'],
      [levelsOf(schema), 10, 'levels'],
      [enums.flat().length, 1000, 'enum values'],
      [names.join('').length + enums.flat().join('').length, 120_000, 'characters of names and enum values'],
      [Math.max(...longEnums, 0), 15_000, 'characters in a long enum'],
    ]);
  };
}

export function anthropicBudget(): Budget {
  let spent = { tools: 0, optional: 0, unions: 0 };
  return (schema) => {
    const total = { ...spent, tools: spent.tools + 1 };
    for (const part of partsOf(schema)) {
      total.optional += Object.keys(mapOf(part.properties)).length - listOf(part.required).length;
      if (part.anyOf || Array.isArray(part.type)) total.unions++;
    }
    const excess = firstExcess('Anthropic', 'in the strict tools of a request', [
      [total.tools, 20, 'tools'],
      [total.optional, 24, 'optional parameters'],
      [total.unions, 16, 'unions'],
    ]);
    if (!excess) spent = total;
    return excess;
  };
}

function firstExcess(provider: string, scope: string, counts: [number, number, string][]): string | undefined {
  const excess = counts.find(([count, limit]) => count > limit);
  return excess && `${provider} allows ${excess[1]} ${excess[2]} ${scope}`;
}

function partsOf(schema: JsonObject): JsonObject[] {
  return [schema, ...innerOf(schema).flatMap(partsOf)];
}

function levelsOf(schema: JsonObject): number {
  return (schema.properties || schema.items ? 1 : 0) + Math.max(0, ...innerOf(schema).map(levelsOf));
}

function innerOf(schema: JsonObject): JsonObject[] {
  return subschemas(schema).flatMap(([, inner]) => (typeof inner === 'object' ? [inner] : []));
}
