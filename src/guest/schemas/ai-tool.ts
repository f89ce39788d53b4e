import type { SkillContext } from '../../core/context.js';
import { isFields } from './author-schemas.js';

type Execute = (input: unknown, context: SkillContext) => unknown;

/** Calls `execute` as the AI SDK does. Its options are added to the context, so a tool may use both. */
export function asAiTool(execute: Execute): Execute {
  return async (input, context) => {
    const options = Object.assign(context, { abortSignal: context.signal, toolCallId: context.callId, messages: [] });
    const result = execute(input, options);
    if (!isFields(result) || !(Symbol.asyncIterator in result)) return result;
    let last: unknown;
    for await (const output of result as unknown as AsyncIterable<unknown>) last = output;
    return last;
  };
}
