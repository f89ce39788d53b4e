import { SkillError } from '../../core/errors.js';
import { type Field, operationsOn, TAGS } from '../../core/operation.js';
import { listOf, object, text } from '../../schema/builders.js';
import type { Agent } from './agent.js';
import { TOOL_FORMATS, type ToolFormat } from './formats.js';
import type { Offer } from './toolbox.js';

const operation = operationsOn<{ readonly agent: Agent }>();
const FLAG = { type: 'string', enum: ['true', 'false'] } as const;

/** In the query of both routes, so that one string describes what a model is shown and what it may call. */
export const OFFER = {
  tags: { ...TAGS, type: 'string' },
  skills: { type: 'string', description: 'Keeps only these ids, separated by commas.' },
  strict: { ...FLAG, description: "Use the provider's strict mode for each tool that can." },
  result_reader: { ...FLAG, description: 'Add the tool that reads on in a shortened result.' },
} as const;

export const AGENT_OPERATIONS = [
  operation({
    name: 'exportTools',
    summary: "Give the skills as a model provider's tools",
    who: 'anyone',
    input: { format: formatField(TOOL_FORMATS), ...OFFER },
    route: 'GET /v1/tools',
    answer: object({ tools: { anyOf: [listOf({ type: 'object' }), text] }, warnings: listOf(text) }),
    run: ({ agent }, caller, input) =>
      agent.tools(caller, { ...offerOf(input), format: input.format as ToolFormat, strict: input.strict === 'true' }),
  }),
] as const;

export function offerOf(query: Record<string, unknown>): Offer {
  return {
    tags: namesIn(query, 'tags'),
    // The ids of a search that found nothing must not offer everything.
    skills: 'skills' in query ? (namesIn(query, 'skills') ?? []) : undefined,
    resultReader: query.result_reader === 'true',
  };
}

/** Takes a list, or text with commas. */
export function namesIn(values: Record<string, unknown>, key: string): string[] | undefined {
  const value = values[key] ?? undefined;
  if (typeof value === 'string') return value.split(',').flatMap((name) => name.trim() || []);
  if (value === undefined || (Array.isArray(value) && value.every((name) => typeof name === 'string'))) return value;
  throw new SkillError('INVALID_INPUT', `"${key}" must be a list of names.`);
}

export function formatField(formats: readonly string[]): Field {
  return { type: 'string', enum: formats, required: true, description: `One of ${formats.join(', ')}.` };
}
