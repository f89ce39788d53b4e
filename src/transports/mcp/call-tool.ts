import type { CallRequest, Progress } from '../../core/call.js';
import type { Cancellation } from '../../core/cancellation.js';
import { asSkillError, SkillError } from '../../core/errors.js';
import { validTraceparent } from '../../core/ids.js';
import { isObject } from '../../core/json.js';
import type { CallResult } from '../../core/result.js';
import type { Skill } from '../../core/skill.js';
import { decide, decisionIn, nextResult, questionAbout, waitsForApproval } from './approval.js';
import { type Client, type Link, modernClient, takesTasks } from './client.js';
import { answerHeld, holdForQuestions, isHeld, legacyElicit, mayElicit } from './elicitation.js';
import { takePaths } from './file-input.js';
import { LINK_TOOL, useLinkTool } from './link-tool.js';
import { UNREADABLE_ARGUMENTS } from './message.js';
import type { Era, Result } from './protocol.js';
import type { Send } from './questions.js';
import { type RequestState, sealState } from './request-state.js';
import type { Scope } from './scope.js';
import { isSearchTool, type Target, useSearchTool } from './search-tools.js';
import { outlastsRequest, startedTask } from './tasks.js';
import { failedResult, toolResult } from './tool-result.js';
import { traceTool } from './trace-tool.js';

/** The key of our question among a result's `inputRequests`. */
const APPROVAL = 'approval';

export interface ToolCall {
  /** The parameters of a well-formed `tools/call`. */
  params: Record<string, unknown>;
  era: Era;
  link: Link;
  cancellation: Cancellation | undefined;
  /** Sends a whole JSON-RPC message ahead of the answer. */
  send: Send;
}

/** Serves `tools/call`, on the direct path and behind the SDK alike. */
export function callTool(scope: Scope, call: ToolCall): Promise<Result> {
  const { tracing } = scope.runtime;
  const fromMeta = validTraceparent(metaOf(call).traceparent);
  if (!tracing) return serveTool(scope, call, fromMeta ?? scope.traceparent);
  const request = { ...call, name: call.params.name as string, fromMeta, fromTransport: scope.traceparent };
  return traceTool(tracing, request, (traceparent) => serveTool(scope, call, traceparent));
}

async function serveTool(scope: Scope, call: ToolCall, traceparent: string | undefined): Promise<Result> {
  const { runtime, caller } = scope;
  const { params, era, link } = call;
  const name = params.name as string;
  const input = (params.arguments ?? {}) as Record<string, unknown>;
  try {
    if (input[UNREADABLE_ARGUMENTS]) throw unreadable();
    if (scope.origin && name === LINK_TOOL.name) return await useLinkTool(scope, input);
    const target = isSearchTool(name) ? await useSearchTool(scope, name, input) : { skill: name, input };
    if ('content' in target) return target;
    const meta = metaOf(call);
    const client = era === 'modern' ? modernClient(meta) : link.legacyClient();
    const reading = runtime.skills.whenRead(target.skill);
    if (reading) await reading;
    const skill = runtime.skills.find(caller, target.skill);
    const request = requestOf(scope, call, client, target);
    request.traceparent = traceparent;
    if (scope.folder && skill) request.input = await takePaths(scope, scope.folder, skill, target.input);
    // An anonymous caller cannot look a call up.
    if (link.offersTasks && era === 'modern' && takesTasks(meta) && !caller.anonymous) {
      if (meta['skillyard/async'] ?? (skill && outlastsRequest(skill))) return await startTask(scope, request);
    }
    if (client.elicits && skill && mayElicit(skill)) {
      if (era === 'legacy') request.onElicit = legacyElicit(call);
      else {
        const run = (held: CallRequest): Promise<Result> =>
          makeCall(scope, call, client, held, skill).catch((error: unknown) => refused(scope, error));
        return await holdForQuestions(scope, call, request, run);
      }
    }
    return await makeCall(scope, call, client, request, skill);
  } catch (error) {
    return refused(scope, error);
  }
}

async function makeCall(
  scope: Scope,
  call: ToolCall,
  client: Client,
  request: CallRequest,
  skill: Skill | undefined,
): Promise<Result> {
  const result = await scope.runtime.call(request);
  if (waitsForApproval(result)) return seekApproval(scope, call, client, result, skill);
  return toolResult(scope, result, skill, client.revision);
}

/** Serves the retry in which a 2026-07-28 client brings the answer to our question. */
export async function resumeTool(
  scope: Scope,
  call: ToolCall,
  state: RequestState,
  responses: Record<string, unknown> = {},
): Promise<Result> {
  if (isHeld(state)) return answerHeld(scope, call, state, responses);
  const { callId, approvalId } = state;
  const client = modernClient(metaOf(call));
  const response = responses[APPROVAL];
  const approved = decisionIn(response);
  const skill = scope.runtime.skills.find(scope.caller, call.params.name as string);
  try {
    if (approved !== undefined) await decide(scope, approvalId, approved);
    const result = await nextResult(scope, callId, call.cancellation);
    const dismissed = response !== undefined && approved === undefined;
    if (dismissed) return await toolResult(scope, result, skill, client.revision);
    return await seekApproval(scope, call, client, result, skill);
  } catch (error) {
    return refused(scope, error);
  }
}

/** Asks the person for as long as the call waits for approval: a workflow may do so at several steps. */
async function seekApproval(
  scope: Scope,
  call: ToolCall,
  client: Client,
  first: CallResult,
  skill: Skill | undefined,
): Promise<Result> {
  const { params, era, link, send, cancellation } = call;
  const callId = first.call_id;
  let result = first;
  while (waitsForApproval(result)) {
    const question = await questionAbout(scope, client, callId);
    if (!question) break;
    const { approvalId, request } = question;
    if (era === 'modern') {
      const requestState = sealState(scope, params, { callId, approvalId });
      return { resultType: 'input_required', inputRequests: { [APPROVAL]: request }, requestState };
    }
    const approved = decisionIn(await link.ask(request, send, cancellation));
    if (approved === undefined) break;
    await decide(scope, approvalId, approved);
    result = await nextResult(scope, callId, cancellation);
  }
  return toolResult(scope, result, skill, client.revision);
}

async function startTask(scope: Scope, request: CallRequest): Promise<Result> {
  const accepted = await scope.runtime.submit({ ...request, cancellation: undefined, onProgress: undefined });
  if (!accepted.ok) return failedResult(accepted.error, { 'skillyard/call-id': accepted.call_id });
  return { resultType: 'task', ...(await startedTask(scope, accepted.call_id)) };
}

function requestOf(scope: Scope, call: ToolCall, client: Client, { skill, input, readOnly }: Target): CallRequest {
  const meta = metaOf(call);
  // These casts are safe, because the runtime validates the values.
  return {
    skill,
    input,
    caller: scope.caller,
    readOnly,
    idempotencyKey: (meta['skillyard/idempotency-key'] ?? undefined) as string | undefined,
    priority: (meta['skillyard/priority'] ?? undefined) as number | undefined,
    sessionId: (meta['skillyard/session-id'] ?? undefined) as string | undefined,
    cancellation: call.cancellation,
    onProgress: progressReporter(meta.progressToken, client.wantsInfo ? skill : undefined, call.send),
  };
}

/** A client that wants logs but no progress gets the reports' messages, under the name `logger`. */
function progressReporter(progressToken: unknown, logger: string | undefined, send: Send): CallRequest['onProgress'] {
  const notify = (method: string, params: object): void => send({ jsonrpc: '2.0', method, params });
  if (progressToken === undefined) {
    if (logger === undefined) return undefined;
    return ({ message: data }) => data && notify('notifications/message', { level: 'info', logger, data });
  }
  // The protocol says that progress only rises, while a retried attempt counts from the start again.
  let highest = -Infinity;
  return ({ done, total, message }: Progress) => {
    if (done <= highest) return;
    highest = done;
    notify('notifications/progress', { progressToken, progress: done, total, message });
  };
}

function metaOf({ params }: ToolCall): Record<string, unknown> {
  return isObject(params._meta) ? params._meta : {};
}

function refused({ runtime }: Scope, thrown: unknown): Result {
  const error = asSkillError(thrown);
  if (error.code === 'INTERNAL_ERROR') runtime.log({ level: 'error', message: error.message });
  return failedResult(error.toJSON());
}

function unreadable(): SkillError {
  const message = 'The arguments are not a JSON object, or were cut off. Nothing ran; send the whole object.';
  return new SkillError('INVALID_INPUT', message);
}
