import { isObject } from '../../../core/json.js';
import type { ProviderFormat } from '../formats.js';
import { anthropicBudget, openAiBudget } from '../schema/budgets.js';
import { ANTHROPIC, ANTHROPIC_STRICT, GEMINI, OPENAI, OPENAI_STRICT } from '../schema/rules.js';
import { callOf, type Dialect, unwrap } from './dialect.js';

const openai: Dialect = {
  maxTools: 128,
  rules: OPENAI,
  strict: { rules: OPENAI_STRICT, budget: openAiBudget },
  declare: (tools) =>
    tools.map(({ name, description, schema, strict }) => ({
      type: 'function',
      function: { name, description, parameters: schema, ...(strict && { strict }) },
    })),
  readCalls(reply) {
    const calls = unwrap(reply, ['choices', 'message', 'tool_calls']).flatMap(({ id, function: called }) =>
      isObject(called) ? callOf(id, called.name, called.arguments) : [],
    );
    // Truncated arguments can look complete, when they are empty or a server has closed their brackets.
    const unfinished = unwrap(reply, ['choices'])[0]?.finish_reason === 'length' ? calls.at(-1) : undefined;
    return calls.map((call) => ({ ...call, cutOff: call === unfinished }));
  },
  writeResults: (answered) =>
    answered.map(([{ id = '' }, { text }]) => ({ role: 'tool', tool_call_id: id, content: text })),
};

const responses: Dialect = {
  ...openai,
  maxTools: Infinity,
  // Without `strict`, this API chooses for itself.
  declare: (tools) => tools.map(({ schema, ...tool }) => ({ type: 'function', ...tool, parameters: schema })),
  readCalls: (reply) =>
    unwrap(reply, ['output'])
      .filter(({ type }) => type === 'function_call')
      .map((item) => ({ ...callOf(item.call_id, item.name, item.arguments), cutOff: item.status === 'incomplete' })),
  writeResults: (answered) =>
    answered.map(([{ id = '' }, { text }]) => ({ type: 'function_call_output', call_id: id, output: text })),
};

const anthropic: Dialect = {
  maxTools: Infinity,
  rules: ANTHROPIC,
  strict: { rules: ANTHROPIC_STRICT, budget: anthropicBudget },
  declare: (tools) =>
    tools.map(({ name, description, schema, strict }) => ({
      name,
      description,
      input_schema: schema,
      ...(strict && { strict }),
    })),
  readCalls(reply) {
    const blocks = unwrap(reply, ['content']);
    const unfinished = isObject(reply) && reply.stop_reason === 'max_tokens' ? blocks.at(-1) : undefined;
    return blocks
      .filter(({ type }) => type === 'tool_use')
      .map((block) => ({ ...callOf(block.id, block.name, block.input), cutOff: block === unfinished }));
  },
  writeResults: (answered) => [
    {
      role: 'user',
      content: answered.map(([{ id = '' }, { ok, text }]) => ({
        type: 'tool_result',
        tool_use_id: id,
        content: text,
        ...(!ok && { is_error: true }),
      })),
    },
  ],
};

const gemini: Dialect = {
  maxTools: 512,
  rules: GEMINI,
  declare: (tools) => [
    {
      functionDeclarations: tools.map(({ name, description, schema }) => ({
        name,
        description,
        parametersJsonSchema: schema,
      })),
    },
  ],
  // The SDK's `functionCalls` is a list of bare calls, which have a name and no type.
  readCalls: (reply) =>
    unwrap(reply, ['candidates', 'content', 'parts', 'functionCall'])
      .filter((item) => 'name' in item && !('type' in item) && !('role' in item))
      .map(({ id, name, args }) => callOf(id, name, args)),
  writeResults: (answered) => [
    {
      role: 'user',
      parts: answered.map(([{ id, name }, { ok, text, output = text }]) => ({
        functionResponse: { ...(id !== undefined && { id }), name, response: { [ok ? 'output' : 'error']: output } },
      })),
    },
  ],
};

export const DIALECTS: Record<ProviderFormat, Dialect> = { openai, 'openai-responses': responses, anthropic, gemini };
