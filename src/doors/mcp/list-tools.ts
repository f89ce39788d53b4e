import type { Tool } from '@modelcontextprotocol/server';
import { isObject, type JsonObject } from '../../skill/json.js';
import { advertisedInputSchema } from '../../skill/schema/advertise.js';
import type { Skill } from '../../skill/skill.js';
import type { Scope } from './scope.js';

/** Large, because some clients never ask for a second page. */
const PAGE_SIZE = 2000;
const CURSOR_PREFIX = 'after:';

export function isCursor(cursor: string): boolean {
  return cursor.startsWith(CURSOR_PREFIX);
}

/** A cursor names the last tool seen, so that a change between two pages skips and repeats nothing. */
export function listTools({ runtime, caller, tags }: Scope, cursor = ''): { tools: Tool[]; nextCursor?: string } {
  const after = cursor.slice(CURSOR_PREFIX.length);
  const skills = runtime.skills
    .callable(caller, tags)
    .filter(({ id }) => id > after)
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  const tools = skills.slice(0, PAGE_SIZE).map(describeTool);
  return skills.length > PAGE_SIZE ? { tools, nextCursor: `${CURSOR_PREFIX}${tools.at(-1)?.name}` } : { tools };
}

/** Legacy structured content is always an object, so an output that may be anything else travels as `{ result }`. */
export function needsLegacyWrapper(outputSchema: Record<string, unknown> | undefined): boolean {
  return outputSchema !== undefined && outputSchema.type !== 'object';
}

function describeTool({ id, manifest, allowedHosts }: Skill): Tool {
  const title = manifest.name === undefined ? {} : { title: manifest.name };
  return {
    name: id,
    ...title,
    description: manifest.description,
    inputSchema: advertisedInputSchema(manifest.input_schema) as Tool['inputSchema'],
    ...(manifest.output_schema && { outputSchema: withObjectProperties(manifest.output_schema) }),
    annotations: { ...title, readOnlyHint: !manifest.side_effect, openWorldHint: allowedHosts.length > 0 },
  };
}

/** The legacy revisions want an object for each property, and a strict client drops the whole list over one `true`. */
function withObjectProperties(schema: JsonObject): JsonObject {
  if (!isObject(schema.properties)) return schema;
  const properties = Object.entries(schema.properties).map(([name, property]) => {
    if (typeof property !== 'boolean') return [name, property];
    return [name, property ? {} : { not: {} }];
  });
  return { ...schema, properties: Object.fromEntries(properties) };
}
