import { setTimeout as sleep } from 'node:timers/promises';
import type { TaskStore } from '@modelcontextprotocol/server/ext/tasks';
import type { CallRecord } from '../../core/call-record.js';
import { DAY_MS } from '../../core/durations.js';
import { messageOf } from '../../core/errors.js';
import type { Skill } from '../../core/skill.js';
import { decide, decisionIn, questionAbout, unlessNotFound } from './approval.js';
import type { Client } from './client.js';
import { INTERNAL_ERROR, MODERN_REVISION } from './protocol.js';
import type { Scope } from './scope.js';
import { toolResult } from './tool-result.js';

type Task = Awaited<ReturnType<TaskStore['create']>>;
type DetailedTask = NonNullable<Awaited<ReturnType<TaskStore['get']>>>;

/** How long clients commonly wait for an answer. */
const CLIENT_PATIENCE_MS = 60_000;
const POLL_INTERVAL_MS = 1000;
/** Long enough for a decision to be stored. The call that it starts may take much longer. */
const DECISION_MS = 1000;

export function outlastsRequest({ manifest }: Skill): boolean {
  return manifest.timeout_ms > CLIENT_PATIENCE_MS || manifest.approval_required;
}

/** A task is an async call under another name, and its id is the call's. */
export async function startedTask(scope: Scope, callId: string): Promise<Task> {
  return workingTask(scope, await scope.runtime.calls.get(scope.caller, callId));
}

export function createTaskStore(scope: Scope, client: () => Client): TaskStore {
  const { runtime, caller } = scope;
  const find = async (id: string): Promise<CallRecord | undefined> => {
    const record = caller.anonymous ? undefined : await unlessNotFound(runtime.calls.get(caller, id));
    // A call that ended without keeping its result was never a task.
    return record?.status === 'done' && !record.result ? undefined : record;
  };
  return {
    create: () => Promise.reject(new Error('A task begins with runtime.submit.')),
    async get(id) {
      const record = await find(id);
      return record && detailedTask(scope, client(), record);
    },
    async update(id, responses) {
      const record = await find(id);
      const question = record?.status === 'waiting' ? await questionAbout(scope, client(), id) : undefined;
      const approved = question && decisionIn(responses[question.approvalId]);
      if (question && approved !== undefined) {
        const deciding = decide(scope, question.approvalId, approved).catch((error: unknown) =>
          runtime.log({ level: 'error', call_id: id, message: `Cannot decide on this call: ${messageOf(error)}` }),
        );
        await Promise.race([deciding, sleep(DECISION_MS, undefined, { ref: false })]);
      }
      return record !== undefined;
    },
    async cancel(id) {
      return (await find(id)) !== undefined && (await runtime.calls.cancel(caller, id)) !== undefined;
    },
  };
}

async function detailedTask(scope: Scope, client: Client, record: CallRecord): Promise<DetailedTask> {
  const { status, result, call_id: id } = record;
  const task = workingTask(scope, record);
  if (status !== 'done' || !result) {
    const question = status === 'waiting' ? await questionAbout(scope, client, id) : undefined;
    if (!question) return task;
    return { ...task, status: 'input_required', inputRequests: { [question.approvalId]: question.request } };
  }
  if (!result.ok && result.error.code === 'CANCELLED') return { ...task, status: 'cancelled' };
  // A skill's failure is a result, as it is without a task. Only a fault of Skillyard's own fails the task.
  if (!result.ok && result.error.code === 'INTERNAL_ERROR') {
    return { ...task, status: 'failed', error: { code: INTERNAL_ERROR, message: result.error.message } };
  }
  return { ...task, status: 'completed', result: await toolResult(scope, result, undefined, MODERN_REVISION) };
}

function workingTask({ runtime }: Scope, record: CallRecord): Task & { status: 'working' } {
  const { call_id: taskId, status, started_at: createdAt, duration_ms = 0, error_message } = record;
  const statusMessage = { queued: 'Queued.', running: 'Running.', waiting: error_message, done: undefined }[status];
  return {
    taskId,
    status: 'working',
    ...(statusMessage && { statusMessage }),
    createdAt,
    lastUpdatedAt: new Date(Date.parse(createdAt) + duration_ms).toISOString(),
    ttlMs: Math.round(runtime.settings.call_log.retention_days * DAY_MS),
    pollIntervalMs: POLL_INTERVAL_MS,
  };
}
