import type { Tool } from '@modelcontextprotocol/server';
import type { Skill } from '../../core/skill.js';
import { hasFileFields, withFileAdvice } from './file-input.js';
import { LINK_TOOL } from './link-tool.js';
import { toolJson } from './message-json.js';
import { INVALID_PARAMS } from './protocol.js';
import { pageOf } from './reply-size.js';
import type { Scope } from './scope.js';
import { SEARCH_TOOLS } from './search-tools.js';
import { toolInputSchema, toolOutputSchema } from './tool-schemas.js';

/** Large, because some clients never ask for a second page. */
const PAGE_SIZE = 2000;
export const CURSOR_PREFIX = 'after:';
/** Past this many tools, models choose worse and some clients drop the rest. */
const MAX_LISTED_BY_AUTO = 40;

/** Each skill's tool as it was last listed. While it stays the same, its JSON is written only once. */
const LISTED = new WeakMap<Skill, Tool>();

/** A cursor names the last id seen, so that a change between two pages skips and repeats nothing. */
export function lastSeen(cursor: string | undefined): string {
  if (!cursor || cursor.startsWith(CURSOR_PREFIX)) return cursor?.slice(CURSOR_PREFIX.length) ?? '';
  // The SDK answers with the `code` of what a handler throws.
  throw Object.assign(new Error('Unknown cursor. List again without one.'), { code: INVALID_PARAMS });
}

export function listTools(scope: Scope, cursor?: string): { tools: Tool[]; nextCursor?: string } {
  const list = listSkillTools(scope, cursor);
  return list.nextCursor === undefined && offersLinks(scope) ? { tools: [...list.tools, LINK_TOOL] } : list;
}

function offersLinks({ runtime, caller, tags, origin }: Scope): boolean {
  if (!origin || caller.anonymous) return false;
  return runtime.skills
    .callable(caller, tags)
    .some(({ manifest }) => hasFileFields(manifest.input_schema) || hasFileFields(manifest.output_schema));
}

function listSkillTools(scope: Scope, cursor: string | undefined): { tools: Tool[]; nextCursor?: string } {
  const { runtime, caller, tags, tools: mode = runtime.settings.mcp.tools } = scope;
  const after = lastSeen(cursor);
  const visible = mode === 'search' ? undefined : runtime.skills.callable(caller, tags);
  if (!visible || (mode === 'auto' && visible.length > MAX_LISTED_BY_AUTO)) {
    // No search for a task finds a skill that is for any task.
    const general = (visible ?? runtime.skills.callable(caller, tags)).filter(({ traits }) => traits.callerCode);
    return { tools: [...SEARCH_TOOLS, ...general.map((skill) => describeTool(scope, skill))] };
  }
  const skills = visible.filter(({ id }) => id > after).sort((a, b) => (a.id < b.id ? -1 : 1));
  const described = skills.slice(0, PAGE_SIZE).map((skill) => describeTool(scope, skill));
  const tools = pageOf(described, (tool) => Buffer.byteLength(toolJson(tool)));
  return skills.length > tools.length ? { tools, nextCursor: `${CURSOR_PREFIX}${tools.at(-1)?.name}` } : { tools };
}

/** Legacy structured content is always an object, so an output that may be anything else travels as `{ result }`. */
export function needsLegacyWrapper(outputSchema: Record<string, unknown> | undefined): boolean {
  return outputSchema !== undefined && outputSchema.type !== 'object';
}

function describeTool(scope: Scope, skill: Skill): Tool {
  const { id, manifest, allowedHosts } = skill;
  // These may depend on the connection, on other skills, or on schemas that are read from the code later.
  const description = withFileAdvice(scope, manifest.description, manifest.input_schema);
  const readOnlyHint = !scope.runtime.skills.hasEffects(skill);
  const openWorldHint = allowedHosts.length > 0;
  const inputSchema = toolInputSchema(manifest.input_schema) as Tool['inputSchema'];
  const outputSchema = toolOutputSchema(skill);
  const last = LISTED.get(skill);
  if (
    last?.description === description &&
    last.inputSchema === inputSchema &&
    last.outputSchema === outputSchema &&
    last.annotations?.readOnlyHint === readOnlyHint &&
    last.annotations.openWorldHint === openWorldHint
  )
    return last;
  const title = manifest.name === undefined ? {} : { title: manifest.name };
  const tool = Object.freeze({
    name: id,
    ...title,
    description,
    inputSchema,
    ...(outputSchema && { outputSchema }),
    annotations: { ...title, readOnlyHint, openWorldHint },
  });
  LISTED.set(skill, tool);
  return tool;
}
