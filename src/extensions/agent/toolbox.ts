import type { Progress } from '../../core/call.js';
import type { Caller } from '../../core/caller.js';
import type { Cancellation } from '../../core/cancellation.js';
import { asSkillError, type ErrorBody, SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { holdsMark, MARK, wasMasked } from '../../core/masked.js';
import { nearest } from '../../core/nearest.js';
import type { CallResult } from '../../core/result.js';
import type { Skill } from '../../core/skill.js';
import { runsScripts } from '../../kinds/script/reach.js';
import { isScriptable, signatureOf } from '../../kinds/script/signature.js';
import { compileInput } from '../../schema/input.js';
import { show } from '../../schema/values.js';
import type { AgentOptions } from './agent.js';
import type { ToolAnswer, ToolCall } from './dialects/dialect.js';
import { LongResults, READER } from './long-results.js';
import { RESULT_CHARS } from './result-chars.js';
import { createRestorer } from './schema/restore.js';

/** Which skills a model gets. The same choice decides which of its calls may run, those in its scripts included. */
interface Choice {
  tags?: readonly string[] | undefined;
  /** Only these ids, such as the hits of a search. */
  skills?: readonly string[] | undefined;
}

export interface Offer extends Choice {
  /** Adds the tool that reads on in a shortened result. */
  resultReader?: boolean | undefined;
  maxResultChars?: number | undefined;
}

export interface CallSetting {
  sessionId?: string | undefined;
  cancellation?: Cancellation | undefined;
  traceparent?: string | undefined;
  toolCallId?: string | undefined;
  readOnly?: boolean;
  onProgress?: (progress: Progress) => void;
}

export interface Tool {
  name: string;
  description: string;
  schema: JsonObject;
}

/** The tools that one model was offered, and the only way from its calls to the call path. */
export class Toolbox {
  readonly skills: Skill[];
  readonly longResults: LongResults;
  /** This toolbox has given its model a masked result. */
  toldMasked = false;
  /** One of an earlier turn has. */
  toldMaskedBefore = false;
  readonly #project: AgentOptions;
  readonly #caller: Caller;
  readonly #offer: Offer;
  readonly #forScripts: Choice;
  readonly #runners: Skill[];

  /** `forScripts` is the operator's choice, where `offer` is only a shortlist of it. */
  constructor(project: AgentOptions, caller: Caller, offer: Offer, forScripts: Choice = offer) {
    const { maxResultChars = RESULT_CHARS.usual, resultReader = false } = offer;
    if (!Number.isInteger(maxResultChars) || maxResultChars < RESULT_CHARS.least) {
      throw new SkillError('INVALID_INPUT', `A result's length must be a whole number, ${RESULT_CHARS.least} or more.`);
    }
    this.#project = project;
    this.#caller = caller;
    this.#offer = offer;
    this.#forScripts = forScripts;
    this.skills = this.#offered();
    this.#runners = this.skills.filter(({ traits }) => traits.callerCode);
    this.longResults = new LongResults(project.files, caller, maxResultChars, resultReader);
  }

  tools(withReader = this.#offer.resultReader): Tool[] {
    const tools = this.skills.map((skill) => ({
      name: skill.id,
      description: this.describe(skill),
      schema: skill.manifest.input_schema,
    }));
    return withReader ? [...tools, READER] : tools;
  }

  /** A tool's declaration says nothing of its output, which a model must know to write a script. */
  describe(skill: Skill): string {
    const { description } = skill.manifest;
    if (!isScriptable(skill, this.#runners, this.#project.resolver)) return description;
    return `${description}\nIn a script: ${signatureOf(skill, { input: false, comments: false })}`;
  }

  isReader({ name }: ToolCall): boolean {
    return name === READER.name && this.#offer.resultReader === true;
  }

  /** The skill that a call names, as it is now, and the input in that skill's own terms. */
  resolve({ name, input, cutOff }: ToolCall): { skill: Skill; input: unknown } {
    const offered = this.#offered();
    const skill = offered.find(({ id }) => id === name);
    if (!skill) {
      const [near] = nearest(
        name,
        offered.map(({ id }) => id),
      );
      const advice = near ? `Did you mean ${near}?` : 'Call only the tools that you were given.';
      throw new SkillError('SKILL_NOT_FOUND', `There is no tool ${show(name)}. ${advice}`);
    }
    if (cutOff) throw new SkillError('INVALID_INPUT', 'The call was cut off, so nothing ran. Send it again, whole.');
    if ((this.toldMasked || this.toldMaskedBefore) && this.#project.resolver.hasEffects(skill) && holdsMark(input)) {
      const message = `Nothing ran: ${MARK} stands for a value that was masked in an earlier result, and is not that value.`;
      throw new SkillError('INVALID_INPUT', message);
    }
    return { skill, input: createRestorer(skill.manifest.input_schema)(input, this.#project.settings().limits.depth) };
  }

  /** Never rejects. */
  async run(call: ToolCall, setting: CallSetting): Promise<ToolAnswer> {
    try {
      if (this.isReader(call)) {
        const { limits } = this.#project.settings();
        const { ref, offset } = compileInput(READER.schema)(call.input, limits).value;
        return { ok: true, text: await this.longResults.read(ref as string, offset as number, limits.output_bytes) };
      }
      const { skill, input } = this.resolve(call);
      return await this.tell(await this.call(skill, input, { ...setting, toolCallId: call.id }));
    } catch (error) {
      return refusal(asSkillError(error));
    }
  }

  call(skill: Skill, input: unknown, setting: CallSetting): Promise<CallResult> {
    const choice = this.#forScripts;
    const narrows = runsScripts(skill) && (choice.tags || choice.skills);
    const offered = narrows ? this.#offered(choice).map(({ id }) => id) : undefined;
    return this.#project.call({ ...setting, skill: skill.id, input, caller: this.#caller, offered });
  }

  async tell(result: CallResult): Promise<ToolAnswer> {
    if (!result.ok) return { ok: false, text: await this.longResults.fit(refusal(result.error).text) };
    const { output, degraded } = result;
    this.toldMasked ||= wasMasked(degraded);
    // Providers refuse a result with no text.
    const whole = typeof output === 'string' && output.trim() !== '' ? output : JSON.stringify(output);
    const text = await this.longResults.fit(whole);
    if (degraded) return { ok: true, text: `${text}\n[This result is degraded: ${JSON.stringify(degraded)}]` };
    return text === whole ? { ok: true, text, output } : { ok: true, text };
  }

  /** Whether the call must not overlap others. */
  hasEffects({ name }: ToolCall): boolean {
    const skill = this.#project.resolver.find(this.#caller, name);
    return skill !== undefined && this.#project.resolver.hasEffects(skill);
  }

  #offered({ tags, skills: ids }: Choice = this.#offer): Skill[] {
    const callable = this.#project.resolver.callable(this.#caller, tags);
    if (!ids) return callable;
    const byId = new Map(callable.map((skill) => [skill.id, skill]));
    return [...new Set(ids)].flatMap((id) => byId.get(id) ?? []);
  }
}

export function refusal({ code, message }: Pick<ErrorBody, 'code' | 'message'>): ToolAnswer {
  return { ok: false, text: `${code}: ${message}` };
}
