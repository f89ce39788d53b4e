import type { Caller } from '../../../core/caller.js';
import { isObject } from '../../../core/json.js';
import { GEN_AI } from '../../../telemetry/tracing/conventions.js';
import type { AgentOptions } from '../agent.js';
import type { ChatRequest, Choice } from '../llm.js';
import type { AskResult } from './outcome.js';

const AGENT = 'skillyard';

/** Runs a whole request in one span, where there is tracing. `work` is told the parent of all that it does. */
export function traceAsk(
  { tracing }: AgentOptions,
  caller: Caller,
  traceparent: string | undefined,
  work: (traceparent: string | undefined) => Promise<AskResult>,
): Promise<AskResult> {
  if (!tracing) return work(traceparent);
  const attributes = { [GEN_AI.operation]: 'invoke_agent', [GEN_AI.agentName]: AGENT, 'skillyard.door': caller.door };
  const parent = traceparent ?? tracing.activeParent(caller);
  return tracing.within({ name: `invoke_agent ${AGENT}`, attributes, parent }, async (span) => {
    const result = await work(span.traceparent);
    span.set({ 'skillyard.ask.status': result.status });
    if (result.error) span.fail(result.error.code);
    return result;
  });
}

/** Asks the model once, in a span that holds nothing of what is said. */
export function traceChoice(
  { tracing, llm }: AgentOptions,
  parent: string | undefined,
  request: ChatRequest,
  signal: AbortSignal,
): Promise<Choice> {
  if (!tracing) return llm.choice(request, signal);
  const { model } = llm.endpoint();
  const attributes = { [GEN_AI.operation]: 'chat', [GEN_AI.requestModel]: model };
  return tracing.within({ name: `chat ${model}`, kind: 'client', attributes, parent }, async (span) => {
    const choice = await llm.choice(request, signal);
    const { prompt_tokens, completion_tokens } = isObject(choice.usage) ? choice.usage : {};
    span.set({ [GEN_AI.inputTokens]: asCount(prompt_tokens), [GEN_AI.outputTokens]: asCount(completion_tokens) });
    return choice;
  });
}

function asCount(value: unknown): number | undefined {
  return typeof value === 'number' ? value : undefined;
}
