import type { JsonObject } from '../../core/json.js';
import { requireOptional } from '../../core/optional-package.js';
import type { ToolAnswer } from './dialects/dialect.js';
import { inWrittenOrder } from './run-tools.js';
import { reduceSchema } from './schema/reduce.js';
import { GEMINI } from './schema/rules.js';
import type { Tool, Toolbox } from './toolbox.js';
import { untilAborted } from './until-aborted.js';

interface AiSdk {
  dynamicTool(tool: object): object;
  jsonSchema(schema: JsonObject): object;
}

interface LangChain {
  tool(
    run: (input: unknown, config?: { signal?: AbortSignal }) => Promise<string>,
    fields: Tool,
  ): { invoke(...args: unknown[]): Promise<unknown> };
}

interface ReadyTool extends Tool {
  run(input: unknown, signal: AbortSignal | undefined): Promise<ToolAnswer>;
}

/** Tools by name, for `generateText`, `streamText` and agents. */
export async function aiSdkTools(toolbox: Toolbox, dir: string, sessionId?: string): Promise<Record<string, object>> {
  const sdk = requireOptional<AiSdk>('ai', { dir, purpose: 'Making tools for the AI SDK' });
  const entries = readyTools(toolbox, sessionId).map((tool) => [
    tool.name,
    sdk.dynamicTool({
      description: tool.description,
      inputSchema: sdk.jsonSchema(tool.schema),
      async execute(input: unknown, options?: { abortSignal?: AbortSignal }): Promise<unknown> {
        const { ok, text, output = text } = await tool.run(input, options?.abortSignal);
        // The SDK hands a thrown error's message to the model, marked as an error.
        if (!ok) throw new Error(text);
        return output;
      },
    }),
  ]);
  return Object.fromEntries(entries) as Record<string, object>;
}

export async function langChainTools(toolbox: Toolbox, dir: string, sessionId?: string): Promise<object[]> {
  const core = requireOptional<LangChain>('@langchain/core/tools', { dir, purpose: 'Making tools for LangChain' });
  return readyTools(toolbox, sessionId).map((tool) => {
    const { name, description, schema } = tool;
    const run: Parameters<LangChain['tool']>[0] = async (input, config) => (await tool.run(input, config?.signal)).text;
    const shown = core.tool(run, { name, description, schema });
    // LangChain would refuse, without saying why, input that the call path repairs or explains.
    const unchecked = core.tool(run, { name, description, schema: { type: 'object' } });
    shown.invoke = (...args) => unchecked.invoke(...args);
    return shown;
  });
}

/** Frameworks start all the calls of a turn at once, in the order written. */
function readyTools(toolbox: Toolbox, sessionId: string | undefined): ReadyTool[] {
  const run = inWrittenOrder(toolbox);
  return toolbox.tools().map((tool) => ({
    ...tool,
    schema: structuredClone(reduceSchema(tool.schema, GEMINI).schema),
    run: (input, signal) =>
      untilAborted(signal, (cancellation) =>
        run({ id: undefined, name: tool.name, input }, { sessionId, cancellation }),
      ),
  }));
}
