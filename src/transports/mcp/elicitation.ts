import { randomUUID } from 'node:crypto';
import type { CallRequest, Elicit } from '../../core/call.js';
import { type Owner, ownerOf } from '../../core/caller.js';
import { Cancellation } from '../../core/cancellation.js';
import { isObject, type JsonObject } from '../../core/json.js';
import { cached } from '../../core/maps.js';
import type { Skill } from '../../core/skill.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { ToolCall } from './call-tool.js';
import type { Result } from './protocol.js';
import { PATIENCE_MS } from './questions.js';
import { type RequestState, sealState } from './request-state.js';
import type { Scope } from './scope.js';
import { failedResult } from './tool-result.js';

// An imported server may put a question to the person behind a call. A legacy client is asked while its request is
// open. A 2026-07-28 client gets the question as its result, so the call is held here until a retry brings the answer.

const QUESTION = 'question';
/** Stands where a request state names an approval. The node that holds the call follows. */
const HELD = 'held:';
const TOPIC = 'mcp answers';
const DISMISSED = { action: 'cancel' };

type Form = { method: 'elicitation/create'; params: JsonObject };
type Step = { result: Result } | { form: Form };
type Answer = { id: string; owner: Owner; response: unknown };
type Message = Answer | { id: string; step: Step | undefined };

/** Whether a call to it may lead to a server's question. */
export function mayElicit({ manifest, traits }: Skill): boolean {
  return manifest.mcp !== undefined || manifest.dependencies.length > 0 || traits.callerCode === true;
}

export function legacyElicit({ link, send, cancellation }: ToolCall): Elicit {
  return async (question) => {
    const form = formOf(question);
    return answerIn(form && (await link.ask(form, send, cancellation)));
  };
}

/** `run` makes the call, and gives its result for the client. */
export async function holdForQuestions(
  scope: Scope,
  call: ToolCall,
  request: CallRequest,
  run: (request: CallRequest) => Promise<Result>,
): Promise<Result> {
  const held = new HeldCall(ownerOf(scope.caller), request, run);
  const step = await held.next(call.cancellation);
  const calls = heldCallsOf(scope.runtime);
  calls.keep(held, step);
  return resultOf(scope, call, { callId: held.id, approvalId: HELD + calls.node }, step);
}

export function isHeld({ approvalId }: RequestState): boolean {
  return approvalId.startsWith(HELD);
}

/** Serves the retry that brings an answer. */
export async function answerHeld(
  scope: Scope,
  call: ToolCall,
  state: RequestState,
  responses: Record<string, unknown>,
): Promise<Result> {
  const message = { id: state.callId, owner: ownerOf(scope.caller), response: responses[QUESTION] };
  const step = await heldCallsOf(scope.runtime).answer(state.approvalId.slice(HELD.length), message, call.cancellation);
  if (step) return resultOf(scope, call, state, step);
  const words = 'The call that asked this has ended, or was answered already. Check its effect before you call again.';
  return failedResult({ code: 'NOT_FOUND', message: words, retryable: false, details: {} });
}

function resultOf(scope: Scope, { params }: ToolCall, state: RequestState, step: Step): Result {
  if ('result' in step) return step.result;
  const requestState = sealState(scope, params, state);
  return { resultType: 'input_required', inputRequests: { [QUESTION]: step.form }, requestState };
}

/** Only a form is passed on, since a client is told nothing of other modes. */
function formOf({ mode = 'form', message, requestedSchema }: JsonObject): Form | undefined {
  if (mode !== 'form' || typeof message !== 'string' || !isObject(requestedSchema)) return undefined;
  return { method: 'elicitation/create', params: { message, requestedSchema } };
}

function answerIn(response: unknown): JsonObject {
  const { action, content } = isObject(response) ? response : (DISMISSED as Record<string, unknown>);
  if (action === 'decline') return { action };
  return action === 'accept' ? { action, ...(isObject(content) && { content: content as JsonObject }) } : DISMISSED;
}

/** A call that outlasts the request which made it. */
class HeldCall {
  readonly id = randomUUID();
  readonly owner: Owner;
  readonly cancellation = new Cancellation();
  readonly #questions: { form: Form; settle: (answer: JsonObject) => void }[] = [];
  readonly #ending: Promise<Step>;
  #onQuestion = (): void => {};
  #asked = false;

  constructor(owner: Owner, request: CallRequest, run: (request: CallRequest) => Promise<Result>) {
    const { onProgress } = request;
    this.owner = owner;
    this.#ending = run({
      ...request,
      cancellation: this.cancellation,
      // Its token belongs to the first request.
      onProgress: onProgress && ((progress) => this.#asked || onProgress(progress)),
      onElicit: (question) =>
        new Promise((settle) => {
          const form = formOf(question);
          if (!form) return settle(DISMISSED);
          this.#questions.push({ form, settle });
          this.#onQuestion();
        }),
    }).then((result) => ({ result }));
  }

  answer(response: unknown): void {
    this.#questions.shift()?.settle(answerIn(response));
  }

  /** Waits for its result or its next question. Meanwhile `parent` cancels it. */
  async next(parent: Cancellation | undefined): Promise<Step> {
    const cancel = this.cancellation.cancel.bind(this.cancellation);
    const asking = new Promise<Step>((resolve) => {
      this.#onQuestion = () => this.#questions[0] && resolve({ form: this.#questions[0].form });
      this.#onQuestion();
    });
    if (parent?.reason) cancel(parent.reason);
    parent?.on(cancel);
    return Promise.race([this.#ending, asking]).finally(() => {
      this.#asked = true;
      parent?.off(cancel);
    });
  }
}

const byRuntime = new WeakMap<Runtime, HeldCalls>();

function heldCallsOf(runtime: Runtime): HeldCalls {
  return cached(byRuntime, runtime, () => new HeldCalls(runtime));
}

/** The calls that wait for an answer on this node. In a cluster, the answer may reach any other. */
class HeldCalls {
  readonly node: string;
  readonly #peers: Runtime['peers'];
  readonly #waiting = new Map<string, { held: HeldCall; timer: NodeJS.Timeout }>();
  readonly #forwarded = new Map<string, (step: Step | undefined) => void>();

  constructor({ peers }: Runtime) {
    this.#peers = peers;
    this.node = peers?.node ?? '';
    peers?.listen(TOPIC, (content, from) => {
      const message = content as Message;
      if (!('owner' in message)) return this.#forwarded.get(message.id)?.(message.step);
      void this.answer(this.node, message, undefined).then((step) => peers.send(from, TOPIC, { id: message.id, step }));
    });
  }

  keep(held: HeldCall, step: Step): void {
    if ('result' in step) return;
    const giveUp = (): void => {
      this.#waiting.delete(held.id);
      held.cancellation.cancel('cancelled');
    };
    this.#waiting.set(held.id, { held, timer: setTimeout(giveUp, PATIENCE_MS).unref() });
  }

  /** Gives nothing where no call waits for this answer. */
  async answer(node: string, message: Answer, parent: Cancellation | undefined): Promise<Step | undefined> {
    if (node !== this.node) return this.#forward(node, message, parent);
    const { held, timer } = this.#waiting.get(message.id) ?? {};
    if (held?.owner !== message.owner) return undefined;
    clearTimeout(timer);
    this.#waiting.delete(held.id);
    held.answer(message.response);
    const step = await held.next(parent);
    this.keep(held, step);
    return step;
  }

  #forward(node: string, message: Message, parent: Cancellation | undefined): Promise<Step | undefined> {
    let timer: NodeJS.Timeout | undefined;
    return new Promise<Step | undefined>((resolve) => {
      const giveUp = (): void => resolve(undefined);
      timer = setTimeout(giveUp, PATIENCE_MS).unref();
      parent?.on(giveUp);
      this.#forwarded.set(message.id, resolve);
      void Promise.resolve(this.#peers?.send(node, TOPIC, message)).then((heard) => heard || giveUp());
    }).finally(() => {
      clearTimeout(timer);
      this.#forwarded.delete(message.id);
    });
  }
}
