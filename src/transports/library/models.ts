import type { JsonObject } from '../../core/json.js';
import type { AskEvent, AskResult, PlannedCall } from '../../extensions/agent/ask/outcome.js';
import type { ProviderFormat, ToolFormat } from '../../extensions/agent/formats.js';
import type { Offer } from '../../extensions/agent/toolbox.js';
import { untilAborted } from '../../extensions/agent/until-aborted.js';
import type { Runtime } from '../../runtime/runtime.js';
import { modelOf, type User } from './callers.js';
import { optionsOf } from './options.js';

/** Whom a model acts for: the caller `local`, narrowed by `roles`, or one user. */
interface ModelOptions {
  roles?: readonly string[];
  as?: User;
  sessionId?: string;
}

export interface FrameworkOptions extends Offer, ModelOptions {}

/** Give `tools` and `runTools` the same object, so that a model can call only what it was offered. */
export interface ToolOptions<Format extends ToolFormat = ToolFormat> extends FrameworkOptions {
  format: Format;
  strict?: boolean;
  signal?: AbortSignal;
  /** A W3C `traceparent` for the calls to continue. */
  traceparent?: string;
}

export interface AskOptions extends ModelOptions {
  tags?: readonly string[];
  group?: string;
  /** Gives the chosen skills and inputs, and runs nothing. */
  dryRun?: boolean;
  /** Asked before each side effect. Without it none runs. */
  confirm?: (call: PlannedCall) => boolean | Promise<boolean>;
  onEvent?: (event: AskEvent) => void;
  maxSteps?: number;
  /** A W3C `traceparent` to continue. */
  traceparent?: string;
  signal?: AbortSignal;
}

/** The type parameters are for the types of your provider's or framework's package, which are inferred where they can be. */
export interface ModelMethods {
  tools(options: ToolOptions<'prompt'>): Promise<string>;
  /** The array for the API's `tools`. */
  tools<Tool = JsonObject>(options: ToolOptions<ProviderFormat>): Promise<Tool[]>;
  /** Runs the tool calls in a model's response or message, and gives the messages to append: none if it made no call. */
  runTools<Message = JsonObject>(reply: unknown, options: ToolOptions<ProviderFormat>): Promise<Message[]>;
  /** Tools for the Vercel AI SDK, by name. */
  aiSdkTools<Tools = Record<string, object>>(options?: FrameworkOptions): Promise<Tools>;
  langChainTools<Tool = Record<string, unknown>>(options?: FrameworkOptions): Promise<Tool[]>;
  /** Lets the model of the `llm` settings choose and call skills. */
  ask(text: string, options?: AskOptions): Promise<AskResult>;
}

const MODEL = { roles: 'names', as: 'checked-later', sessionId: 'checked-later', tags: 'names' } as const;
const OFFER = { ...MODEL, skills: 'names', resultReader: 'flag', maxResultChars: 'checked-later' } as const;
const TOOLS = { ...OFFER, format: 'text', strict: 'flag', signal: 'signal', traceparent: 'text' } as const;
const checkTools = optionsOf<ToolOptions>('tools', TOOLS);
const checkRun = optionsOf<ToolOptions<ProviderFormat>>('runTools', TOOLS);
const checkAiSdk = optionsOf<FrameworkOptions>('aiSdkTools', OFFER);
const checkLangChain = optionsOf<FrameworkOptions>('langChainTools', OFFER);
const checkAsk = optionsOf<AskOptions>('ask', {
  ...MODEL,
  group: 'text',
  dryRun: 'flag',
  confirm: 'function',
  onEvent: 'function',
  maxSteps: 'checked-later',
  signal: 'signal',
  traceparent: 'text',
});

export function modelMethods({ agent, log }: Runtime): ModelMethods {
  return {
    async tools(given: ToolOptions) {
      const options = checkTools(given);
      const { tools, warnings } = await agent.tools(modelOf(options), options);
      for (const message of warnings) log({ level: 'warn', message });
      return tools;
    },
    async runTools(reply, given) {
      const options = checkRun(given);
      const caller = modelOf(options);
      return untilAborted(options.signal, (cancellation) =>
        agent.runTools(caller, reply, { ...options, cancellation }),
      );
    },
    async aiSdkTools(given) {
      const options = checkAiSdk(given);
      return agent.aiSdkTools(modelOf(options), options);
    },
    async langChainTools(given) {
      const options = checkLangChain(given);
      return agent.langChainTools(modelOf(options), options);
    },
    async ask(text, given) {
      const options = checkAsk(given);
      const caller = modelOf(options);
      return untilAborted(options.signal, (cancellation) => agent.ask(caller, text, { ...options, cancellation }));
    },
  } as ModelMethods;
}
