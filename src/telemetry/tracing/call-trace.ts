import type { Call, GrantedSecrets } from '../../core/call.js';
import { asSkillError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { CallResult } from '../../core/result.js';
import type { Skill } from '../../core/skill.js';
import { GEN_AI } from './conventions.js';
import { maskedJson, maskedText } from './payloads.js';
import type { Span } from './span.js';

const MAX_DESCRIPTION_CHARS = 256;

/** The spans of one sampled call. It keeps `call.traceparent` at the one that nested calls belong under. */
export class CallTrace {
  /** Those of this call and of the calls that wait on it. Undefined when payloads are not shown. */
  readonly secrets: GrantedSecrets[] | undefined;
  readonly #call: Call;
  readonly #span: Span;
  #stage: Span | undefined;
  #attempts = 0;

  constructor(call: Call, span: Span, secrets: GrantedSecrets[] | undefined) {
    this.secrets = secrets;
    this.#call = call;
    this.#span = span;
    this.#stage = span.child('authorise');
  }

  beginValidation(): void {
    this.#endStage();
    this.#stage = this.#span.child('validate');
  }

  async attempt(skill: Skill, next: (call: Call) => Promise<Json>): Promise<Json> {
    const call = this.#call;
    const { beforeBegin, traceparent } = call;
    this.#endStage();
    const attempt = this.#span.child('attempt', {
      'skillyard.attempt': ++this.#attempts,
      'skillyard.skill.id': skill.id,
      'skillyard.skill.version': skill.version,
    });
    const run = (): void => {
      this.#endStage();
      this.#stage = attempt.child(`run ${skill.manifest.kind}`);
      call.traceparent = this.#stage.traceparent;
      if (call.attempt.secrets) this.secrets?.push(call.attempt.secrets);
    };
    // A resumed workflow does not announce that it begins.
    if (call.resumed) run();
    else this.#stage = attempt.child('wait');
    call.beforeBegin = async () => {
      await beforeBegin?.();
      run();
    };
    let code: string | undefined;
    try {
      return await next(call);
    } catch (error) {
      code = asSkillError(error).code;
      throw error;
    } finally {
      call.beforeBegin = beforeBegin;
      call.traceparent = traceparent;
      this.#endStage(code);
      attempt.end(code);
    }
  }

  end(result: CallResult | undefined): void {
    const { skill } = this.#call;
    const error = result?.ok === false ? result.error : undefined;
    this.#endStage(result?.replayed ? undefined : error?.code);
    this.#span.set({
      [GEN_AI.toolDescription]: skill?.manifest.description.slice(0, MAX_DESCRIPTION_CHARS),
      'skillyard.skill.version': skill?.version,
      'skillyard.replayed': result?.replayed,
      'skillyard.degraded': result?.ok ? result.degraded?.reason : undefined,
    });
    if (this.secrets) this.#showPayloads(result, this.secrets);
    // A message may quote the input or the output.
    if (error) this.#span.fail(error.code, this.secrets && maskedText(messageToShow(error), this.secrets));
    this.#span.end();
  }

  #showPayloads(result: CallResult | undefined, secrets: GrantedSecrets[]): void {
    const { inputJson } = this.#call;
    this.#span.set({
      [GEN_AI.toolArguments]: inputJson ? maskedJson(inputJson, secrets) : undefined,
      [GEN_AI.toolResult]: result?.ok ? maskedJson(JSON.stringify(result.output), secrets) : undefined,
    });
  }

  #endStage(errorType?: string): void {
    this.#stage?.end(errorType);
    this.#stage = undefined;
  }
}

/** These two quote values, cut short and without the keys that would mark them as secret. */
function messageToShow({ code, message }: { code: string; message: string }): string {
  return code === 'INVALID_INPUT' || code === 'INVALID_OUTPUT' ? code : message;
}
