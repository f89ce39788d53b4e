import { setTimeout as sleep } from 'node:timers/promises';
import type { ElicitRequest } from '@modelcontextprotocol/server';
import { type CallRecord, type PendingApproval, repeatWarning } from '../../core/call-record.js';
import type { Cancellation } from '../../core/cancellation.js';
import { type ErrorCode, SkillError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import type { CallResult, Failure } from '../../core/result.js';
import { showInput } from '../../pipeline/show-input.js';
import type { Client } from './client.js';
import type { Scope } from './scope.js';

/** A longer input is not shown in a dialog: nobody would read it all, and a part is not what would run. */
const MAX_SHOWN_CHARS = 16_384;
const POLL_MS = 100;
/** Without a running server, nothing resumes a call that has gone back to the queue. */
const QUEUED_MS = 30_000;

export interface Question {
  /** The call to decide on: the client's own, or a step of it. */
  approvalId: string;
  request: ElicitRequest;
}

export function waitsForApproval(result: CallResult): boolean {
  return !result.ok && result.error.code === 'APPROVAL_REQUIRED' && result.error.details.waiting === true;
}

/** What to ask about a waiting call. Gives nothing where the person at this client is not to be asked. */
export async function questionAbout(scope: Scope, client: Client, callId: string): Promise<Question | undefined> {
  const { runtime, caller } = scope;
  // An anonymous client's approval could not be attributed to anyone.
  if (!runtime.settings.approvals.elicitation || !client.elicits || caller.anonymous) return undefined;
  const record = await holdingUp(scope, await runtime.calls.get(caller, callId));
  const pending = await unlessNotFound(runtime.approvals.get(caller, record.call_id));
  const message = pending && wordingOf(pending);
  if (!message || message.length > MAX_SHOWN_CHARS) return undefined;
  // Some clients accept a form without fields by themselves.
  const confirm = { type: 'boolean' as const, title: 'Run it', default: false };
  const requestedSchema = { type: 'object' as const, properties: { confirm }, required: ['confirm'] };
  return {
    approvalId: record.call_id,
    request: { method: 'elicitation/create', params: { message, requestedSchema } },
  };
}

/** Undefined where the person gave neither yes nor no, as by closing the dialog. */
export function decisionIn(response: unknown): boolean | undefined {
  if (!isObject(response)) return undefined;
  if (response.action === 'decline') return false;
  const confirm = response.action === 'accept' && isObject(response.content) ? response.content.confirm : undefined;
  return typeof confirm === 'boolean' ? confirm : undefined;
}

/** Someone else may have decided first, or this answer may be a resend. The call's record then tells what happened. */
export async function decide({ runtime, caller }: Scope, approvalId: string, approved: boolean): Promise<void> {
  await unlessNotFound(runtime.approvals.answerElicitation(caller, approvalId, approved));
}

/** The call's result once it has ended, or waits for a person again. */
export async function nextResult(scope: Scope, callId: string, cancellation?: Cancellation): Promise<CallResult> {
  let lastRunning = Date.now();
  for (;;) {
    const record = await scope.runtime.calls.get(scope.caller, callId);
    if (record.result) return record.result;
    if (record.status === 'done') throw new SkillError('NOT_FOUND', `The result of call ${callId} is no longer kept.`);
    if (record.status === 'waiting') {
      const { status, error_code: code, error_message: message = '', call_id } = await holdingUp(scope, record);
      if (status === 'waiting') return unfinished(record, 'APPROVAL_REQUIRED', message, call_id);
      if (code === 'OUTCOME_UNKNOWN') return unfinished(record, code, record.error_message ?? message, call_id);
    }
    if (record.status === 'running') lastRunning = Date.now();
    if (cancellation?.reason || Date.now() - lastRunning > QUEUED_MS) {
      const message = `Call ${callId} has not ended. It goes on when a server has room for it; do not make it again.`;
      return unfinished(record, 'OUTCOME_UNKNOWN', message, callId);
    }
    await sleep(POLL_MS);
  }
}

export function unlessNotFound<Value>(lookup: Promise<Value>): Promise<Value | undefined> {
  return lookup.catch((error: unknown) => {
    if (error instanceof SkillError && error.code === 'NOT_FOUND') return undefined;
    throw error;
  });
}

/** The innermost of the calls that `record` waits for, or itself. */
async function holdingUp(scope: Scope, record: CallRecord): Promise<CallRecord> {
  return record.waits_for ? holdingUp(scope, await scope.runtime.calls.get(scope.caller, record.waits_for)) : record;
}

function unfinished(record: CallRecord, code: ErrorCode, message: string, waitsFor: string): Failure {
  const { skill, call_id, trace_id, attempts, duration_ms = 0 } = record;
  const error = new SkillError(code, message, { details: { waiting: true, call_id: waitsFor } }).toJSON();
  return { ok: false, error, skill, call_id, trace_id, attempts, duration_ms };
}

function wordingOf(pending: PendingApproval): string {
  const { skill, version, input } = pending;
  return `The skill "${skill}" (${version}) needs your approval to run with exactly this input:\n\n${showInput(input)}\n\n${repeatWarning(pending)}`.trimEnd();
}
