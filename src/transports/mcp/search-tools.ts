import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import { SkillError } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import { isScriptable, signatureOf } from '../../kinds/script/signature.js';
import { compileInput } from '../../schema/input.js';
import { withFileAdvice } from './file-input.js';
import type { Scope } from './scope.js';

// No skill id has a capital letter, and every model provider allows one in a tool's name.
const FIND = 'FindSkills';
const DESCRIBE = 'DescribeSkill';
const CALL_READING = 'CallReadOnlySkill';
const CALL_CHANGING = 'CallSkillWithEffects';

const MAX_HITS = 25;
const MAX_EXAMPLES = 3;

const ID = { type: 'string', description: `The skill's id, as ${FIND} gave it.` };
const CALL_SCHEMA = {
  type: 'object' as const,
  properties: {
    id: ID,
    input: {
      type: 'object',
      additionalProperties: true,
      description: `The skill's arguments, following the input_schema that ${DESCRIBE} gave.`,
    },
  },
  required: ['id'],
};

/** What search mode lists. It says nothing of the project, so that its size is fixed and clients can cache it. */
export const SEARCH_TOOLS: Tool[] = [
  {
    name: FIND,
    title: 'Find skills',
    description: `This server has many more skills than are listed as tools. Search them by what you want done, before you conclude that it cannot be done. Gives the best matches first; read one with ${DESCRIBE} before you call it.`,
    inputSchema: {
      type: 'object',
      properties: {
        query: { type: 'string', minLength: 1, description: 'The task, in plain words.' },
        limit: { type: 'integer', minimum: 1, maximum: MAX_HITS, default: 8 },
        tags: { type: 'array', items: { type: 'string' }, description: 'Keeps skills with any of these tags.' },
        group: { type: 'string', description: 'Keeps the skills of this group.' },
      },
      required: ['query'],
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  {
    name: DESCRIBE,
    title: 'Describe a skill',
    description: "Gives a skill's input and output schemas, examples, and the tool to call it with.",
    inputSchema: { type: 'object', properties: { id: ID }, required: ['id'] },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  {
    name: CALL_READING,
    title: 'Call a skill that changes nothing',
    description: 'Calls a skill that has no side effects. Refuses any other.',
    inputSchema: CALL_SCHEMA,
    annotations: { readOnlyHint: true, openWorldHint: true },
  },
  {
    name: CALL_CHANGING,
    title: 'Call a skill that may change things',
    description: 'Calls a skill that has side effects, such as sending, writing or paying. Refuses any other.',
    inputSchema: CALL_SCHEMA,
    annotations: { readOnlyHint: false, openWorldHint: true },
  },
];

const SCHEMAS = new Map(SEARCH_TOOLS.map(({ name, inputSchema }) => [name, inputSchema as JsonObject]));

/** The skill that a `tools/call` comes down to. */
export interface Target {
  skill: string;
  input: unknown;
  readOnly?: boolean;
}

export function isSearchTool(name: string): boolean {
  return SCHEMAS.has(name);
}

/** Gives the tool's answer, or the call that it stands for. Throws `SkillError`. */
export async function useSearchTool(scope: Scope, name: string, given: unknown): Promise<CallToolResult | Target> {
  const { runtime, caller } = scope;
  const { value } = compileInput(SCHEMAS.get(name) as JsonObject)(given, runtime.settings.limits);
  if (name === FIND) return asResult({ skills: await find(scope, value as unknown as Query) });
  const id = value.id as string;
  if (name === DESCRIBE) return asResult(await describe(scope, id));
  const skill = runtime.skills.find(caller, id);
  if (name === CALL_CHANGING && skill && !runtime.skills.hasEffects(skill)) {
    throw new SkillError('FORBIDDEN', `"${skill.id}" has no side effects. Nothing ran; call it with ${CALL_READING}.`);
  }
  return { skill: id, input: value.input ?? {}, readOnly: name === CALL_READING };
}

/** For a read-only call that the runtime refused. */
export const USE_THE_OTHER_TOOL = `Call it with ${CALL_CHANGING}.`;

interface Query {
  query: string;
  limit: number;
  tags?: string[];
  group?: string;
}

async function find(scope: Scope, { query, limit, tags, group }: Query): Promise<Json[]> {
  const { runtime, caller } = scope;
  // A search takes one list of tags, so with two the connection's own is applied afterwards.
  const offered =
    tags?.length && scope.tags && new Set(runtime.skills.callable(caller, scope.tags).map(({ id }) => id));
  const options = { limit: offered ? 4 * MAX_HITS : limit, tags: tags?.length ? tags : scope.tags, group };
  const hits = await runtime.search.find(caller, query, options);
  const signature = signer(scope, { comments: false });
  return hits
    .filter(({ id }) => !offered || offered.has(id))
    .slice(0, limit)
    .map(({ id, description }) => ({ id, description, call_with: callToolFor(scope, id), ...signature(id) }));
}

async function describe(scope: Scope, ref: string): Promise<object> {
  const detail = await scope.runtime.skills.show(scope.caller, ref);
  const { id, version, status, note, description, tags, input_schema, output_schema, approval_required } = detail;
  const examples = detail.examples?.slice(0, MAX_EXAMPLES);
  const about = { id, version, status, note, description, tags, input_schema, output_schema, examples };
  return {
    ...about,
    description: withFileAdvice(scope, description, input_schema),
    approval_required,
    call_with: callToolFor(scope, ref),
    ...signer(scope, { comments: true })(ref),
  };
}

/** Gives a skill's signature, if a script that is on offer may call it. */
function signer({ runtime, caller, tags }: Scope, options: { comments: boolean }): (ref: string) => JsonObject {
  const runners = runtime.skills.callable(caller, tags).filter(({ traits }) => traits.callerCode);
  return (ref): JsonObject => {
    const skill = runtime.skills.find(caller, ref);
    return skill && isScriptable(skill, runners, runtime.skills) ? { signature: signatureOf(skill, options) } : {};
  };
}

function callToolFor({ runtime, caller }: Scope, ref: string): string {
  const skill = runtime.skills.find(caller, ref);
  return skill && !runtime.skills.hasEffects(skill) ? CALL_READING : CALL_CHANGING;
}

function asResult(value: object): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: value };
}
