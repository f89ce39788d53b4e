import { requireKnownRoles } from '../../auth/permissions.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { SkillResolver } from '../../catalog/skill-resolver.js';
import type { CallRequest } from '../../core/call.js';
import type { Caller } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import type { CallResult } from '../../core/result.js';
import type { Skill } from '../../core/skill.js';
import type { Files } from '../../files/files.js';
import type { Search } from '../../search/search.js';
import type { Tracing } from '../../telemetry/tracing/tracing.js';
import type { AskOptions } from './ask/ask.js';
import type { AskResult } from './ask/outcome.js';
import type { ExportedTools, ExportOptions } from './export-tools.js';
import { PROVIDER_FORMATS, type ProviderFormat, TOOL_FORMATS } from './formats.js';
import type { Llm } from './llm.js';
import { MaskedSessions } from './masked-sessions.js';
import type { AgentSettings } from './settings.js';
import type { CallSetting, Offer, Toolbox } from './toolbox.js';

export interface AgentOptions {
  dir: string;
  settings: () => AgentSettings;
  catalog: Catalog;
  resolver: SkillResolver;
  llm: Llm;
  search: Search;
  files: Files;
  tracing: Tracing | undefined;
  call(request: CallRequest): Promise<CallResult>;
  circuitIsOpen(skill: Skill, caller: Caller): boolean;
}

export type RunOptions = Offer &
  Pick<CallSetting, 'sessionId' | 'cancellation' | 'traceparent'> & { format: ProviderFormat };
export type FrameworkOptions = Offer & Pick<CallSetting, 'sessionId'>;

/** Offers skills to models as tools. Each part is loaded when it is first used. */
export class Agent {
  readonly #project: AgentOptions;
  readonly #masked = new MaskedSessions();

  constructor(project: AgentOptions) {
    this.#project = project;
  }

  async tools(caller: Caller, options: ExportOptions): Promise<ExportedTools> {
    checkFormat(options.format, TOOL_FORMATS);
    this.#checkRoles(caller);
    const [{ exportTools }] = await Promise.all([import('./export-tools.js'), this.#project.catalog.verify()]);
    return exportTools(this.#project, caller, options);
  }

  /** Runs the tool calls in a model's reply, and gives the provider's result messages. */
  async runTools(caller: Caller, reply: unknown, options: RunOptions): Promise<JsonObject[]> {
    const { format, sessionId, cancellation, traceparent } = options;
    checkFormat(format, PROVIDER_FORMATS);
    const { runToolCalls } = await import('./run-tools.js');
    const toolbox = await this.#toolbox(caller, options);
    toolbox.toldMaskedBefore = this.#masked.has(caller, sessionId);
    const results = await runToolCalls(toolbox, reply, format, { sessionId, cancellation, traceparent });
    if (toolbox.toldMasked) this.#masked.add(caller, sessionId);
    return results;
  }

  async aiSdkTools(caller: Caller, options: FrameworkOptions): Promise<Record<string, object>> {
    const { aiSdkTools } = await import('./frameworks.js');
    return aiSdkTools(await this.#toolbox(caller, options), this.#project.dir, options.sessionId);
  }

  async langChainTools(caller: Caller, options: FrameworkOptions): Promise<object[]> {
    const { langChainTools } = await import('./frameworks.js');
    return langChainTools(await this.#toolbox(caller, options), this.#project.dir, options.sessionId);
  }

  async ask(caller: Caller, text: string, options: AskOptions = {}): Promise<AskResult> {
    this.#checkRoles(caller);
    const [{ ask }] = await Promise.all([import('./ask/ask.js'), this.#project.resolver.whenRead()]);
    return ask(this.#project, caller, text, options);
  }

  async #toolbox(caller: Caller, offer: Offer): Promise<Toolbox> {
    this.#checkRoles(caller);
    const [{ Toolbox }] = await Promise.all([import('./toolbox.js'), this.#project.resolver.whenRead()]);
    return new Toolbox(this.#project, caller, offer);
  }

  /** A mistyped role would silently leave a local model without tools. A token's holder cannot fix its roles. */
  #checkRoles({ id, roles }: Caller): void {
    if (id === 'local') requireKnownRoles(roles, this.#project.settings());
  }
}

function checkFormat(format: string, formats: readonly string[]): void {
  if (formats.includes(format)) return;
  const message = `format must be one of ${formats.join(', ')}. Qwen and DeepSeek use openai.`;
  throw new SkillError('INVALID_INPUT', message);
}
