import { SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import type { ToolAnswer, ToolCall } from './dialects/dialect.js';
import { DIALECTS } from './dialects/providers.js';
import { PROVIDER_FORMATS, type ProviderFormat } from './formats.js';
import type { CallSetting, Toolbox } from './toolbox.js';

const MAX_CALLS = 128;

/** Gives the messages to append to the conversation: none when the reply holds no call. */
export async function runToolCalls(
  toolbox: Toolbox,
  reply: unknown,
  format: ProviderFormat,
  setting: CallSetting,
): Promise<JsonObject[]> {
  const calls = readCalls(reply, format);
  if (calls.length === 0) return [];
  const run = inWrittenOrder(toolbox);
  const answered = calls.map(async (call): Promise<[ToolCall, ToolAnswer]> => [call, await run(call, setting)]);
  return DIALECTS[format].writeResults(await Promise.all(answered));
}

export function readCalls(reply: unknown, format: ProviderFormat): ToolCall[] {
  if (typeof reply !== 'object' || reply === null) {
    throw new SkillError('INVALID_INPUT', "Give the model's response, its message, or its list of tool calls.");
  }
  const calls = DIALECTS[format].readCalls(reply);
  if (calls.length > MAX_CALLS) {
    throw new SkillError(
      'TOO_LARGE',
      `The model made ${calls.length} calls at once; the limit is ${MAX_CALLS}. None ran.`,
    );
  }
  const other = calls.length === 0 && PROVIDER_FORMATS.find((each) => DIALECTS[each].readCalls(reply).length > 0);
  if (other) throw new SkillError('INVALID_INPUT', `These tool calls are in the format ${other}, not ${format}.`);
  return calls;
}

/** Calls that change nothing overlap. Any other waits for all before it, and holds up all after it. */
export function inWrittenOrder(toolbox: Toolbox): (call: ToolCall, setting: CallSetting) => Promise<ToolAnswer> {
  let lastEffect: Promise<unknown> = Promise.resolve();
  let everything = lastEffect;
  return (call, setting) => {
    const hasEffects = toolbox.hasEffects(call);
    const answer = (hasEffects ? everything : lastEffect).then(() => toolbox.run(call, setting));
    everything = Promise.all([everything, answer]).then(() => undefined);
    if (hasEffects) lastEffect = everything;
    return answer;
  };
}
