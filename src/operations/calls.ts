import { type CallRecord, CHANGED_WARNING, repeatWarning, type Settlement } from '../core/call-record.js';
import { CURSOR, PAGING } from '../core/operation.js';
import { listed } from '../core/printout.js';
import { integer, listOf, object, pageOf, texts } from '../schema/builders.js';
import { operation } from './operation.js';

const LISTED_INPUT_CHARS = 200;
const HEADER = ['CALL', 'STARTED', 'SKILL', 'CALLER', 'DOOR', 'MS', 'OUTCOME'];
const PENDING = object(
  { ...texts('call_id skill version description caller requested_at expires_at'), input: {} },
  { ...texts('tenant same_as_unsettled'), changed: { type: 'boolean' } },
);
const DEAD_LETTER = object({
  ...texts('id source skill created_at call_id error_code error_message'),
  input: {},
  attempts: integer,
});

export const CALL_OPERATIONS = [
  operation({
    name: 'listCalls',
    summary: 'List calls, newest first',
    who: { identified: 'list calls' },
    input: {
      skill: { type: 'string', placeholder: 'id', description: 'Only calls to this skill.' },
      caller: { type: 'string', placeholder: 'id', description: 'Only calls by this caller.' },
      tenant: { type: 'string', placeholder: 'name', description: 'With a caller: only in this tenant.' },
      status: { type: 'string', description: 'Only those queued, waiting, running or done.' },
      code: { type: 'string', description: 'Only calls that failed with this error code.' },
      outcome: {
        type: 'string',
        description: 'Only those that succeeded, failed, or are degraded, unsettled or settled.',
      },
      ...PAGING,
    },
    route: 'GET /v1/calls',
    answer: 'CallPage',
    method: 'calls.list',
    run: ({ calls }, caller, query) =>
      calls.list(caller, { ...query, status: query.status?.toLowerCase(), code: query.code?.toUpperCase() }),
    command: {
      usage: 'calls',
      help: 'list recent calls; show, cancel or settle one',
      print: (page, { code, outcome }) =>
        listed(page, {
          ...(code?.toUpperCase() === 'OUTCOME_UNKNOWN' || outcome?.toLowerCase() === 'unsettled'
            ? { header: [...HEADER, 'KEY', 'INPUT'], row: rowToSettle }
            : { header: HEADER, row }),
          none: 'No calls found.',
          whole: true,
        }),
    },
  }),
  operation({
    name: 'showCall',
    summary: 'Show a call, with its result where that is kept',
    who: { identified: 'look up a call' },
    route: 'GET /v1/calls/{call_id}',
    answer: 'Call',
    method: 'calls.get',
    run: ({ calls }, caller, { call_id }) => calls.get(caller, call_id),
    command: { usage: 'calls show <call-id>', argumentHelp: "the call's id" },
  }),
  operation({
    name: 'cancelCall',
    summary: 'Cancel an async call',
    who: { identified: 'look up a call' },
    route: 'POST /v1/calls/{call_id}/cancel',
    answer: 'Call',
    method: 'calls.cancel',
    run: ({ calls }, caller, { call_id }) => calls.cancel(caller, call_id),
    command: { usage: 'calls cancel <call-id>', argumentHelp: "the call's id" },
  }),
  operation({
    name: 'settleCall',
    summary: 'Record what became of a call whose outcome was unknown',
    who: { admin: 'settle a call' },
    input: {
      outcome: {
        type: 'string',
        enum: ['succeeded', 'failed'],
        required: true,
        description: 'Say "succeeded" if the effect happened, and "failed" if it did not.',
      },
      output: { description: 'What a repeat of a call that succeeded is given.' },
    },
    route: 'POST /v1/calls/{call_id}/settle',
    answer: 'Call',
    method: 'calls.settle',
    run: ({ calls }, caller, { call_id, ...settlement }) => calls.settle(caller, call_id, settlement as Settlement),
  }),
  operation({
    name: 'listApprovals',
    summary: 'List the calls that wait for your approval, each with its exact input',
    who: { identified: 'list approvals' },
    route: 'GET /v1/approvals',
    answer: object({ items: listOf(PENDING) }),
    method: 'approvals.list',
    run: ({ approvals }, caller) => approvals.list(caller),
    command: {
      usage: 'approvals',
      help: 'list the calls that wait for approval',
      print: (pending) =>
        listed(pending, {
          header: ['CALL', 'SKILL', 'CALLER', 'EXPIRES', 'INPUT'],
          row: (call) => [call.call_id, versionOf(call), callerOf(call), call.expires_at, JSON.stringify(call.input)],
          none: 'No call waits for approval.',
          notes: pending.flatMap((call) => [
            ...(call.same_as_unsettled ? [`${call.call_id}: ${repeatWarning(call)}`] : []),
            ...(call.changed ? [`${call.call_id}: ${CHANGED_WARNING}`] : []),
          ]),
        }),
    },
  }),
  operation({
    name: 'showDecidedCall',
    summary: 'Show how a call that you approved or rejected stands now',
    who: { identified: 'look up a call' },
    route: 'GET /v1/approvals/{call_id}',
    answer: 'Call',
    run: ({ approvals }, caller, { call_id }) => approvals.decided(caller, call_id),
  }),
  operation({
    name: 'approveCall',
    summary: "Approve another caller's call, and run it",
    who: { identified: 'decide on a call' },
    route: 'POST /v1/calls/{call_id}/approve',
    answer: 'Call',
    method: 'approvals.approve',
    run: ({ approvals }, caller, { call_id }) => approvals.approve(caller, call_id),
  }),
  operation({
    name: 'rejectCall',
    summary: 'Reject a waiting call',
    who: { identified: 'decide on a call' },
    input: { reason: { type: 'string', placeholder: 'text', description: 'What its caller is told.' } },
    route: 'POST /v1/calls/{call_id}/reject',
    answer: 'Call',
    method: 'approvals.reject',
    run: ({ approvals }, caller, { call_id, reason }) => approvals.reject(caller, call_id, reason),
    command: { usage: 'reject <call-id>', argumentHelp: "the call's id", print: () => ({ text: 'Rejected.' }) },
  }),
  operation({
    name: 'listDeadLetters',
    summary: 'List the events that could not be delivered',
    who: { admin: 'list dead letters' },
    input: { cursor: CURSOR },
    route: 'GET /v1/dead-letters',
    answer: pageOf(DEAD_LETTER),
    run: ({ deadLetters }, caller, { cursor }) => deadLetters.list(caller, cursor),
    command: {
      usage: 'events dead',
      isDefault: true,
      print: (page) =>
        listed(page, {
          header: ['ID', 'SOURCE', 'SKILL', 'ERROR'],
          row: (item) => [item.id, item.source, item.skill, `${item.error_code}: ${item.error_message}`],
          none: 'There are no dead letters.',
        }),
    },
  }),
  operation({
    name: 'retryDeadLetter',
    summary: 'Deliver a dead letter again',
    who: { admin: 'retry or discard a dead letter' },
    route: 'POST /v1/dead-letters/{id}/retry',
    run: ({ deadLetters }, caller, { id }) => deadLetters.retry(caller, id),
    command: {
      usage: 'events retry <id>',
      argumentHelp: "the dead letter's id",
      print: () => ({ text: 'Queued for "skillyard serve" to deliver.' }),
    },
  }),
  operation({
    name: 'discardDeadLetter',
    summary: 'Delete a dead letter',
    who: { admin: 'retry or discard a dead letter' },
    route: 'DELETE /v1/dead-letters/{id}',
    run: ({ deadLetters }, caller, { id }) => deadLetters.discard(caller, id),
    command: {
      usage: 'events discard <id>',
      argumentHelp: "the dead letter's id",
      print: () => ({ text: 'Discarded.' }),
    },
  }),
] as const;

function rowToSettle(call: CallRecord): string[] {
  const input = call.input === undefined ? '' : JSON.stringify(call.input);
  const shown = input.length > LISTED_INPUT_CHARS ? `${input.slice(0, LISTED_INPUT_CHARS)}…` : input;
  return [...row(call), call.idempotency_key ?? '', shown];
}

function row(call: CallRecord): string[] {
  const outcome = call.status === 'done' ? (call.error_code ?? 'ok') : call.status;
  return [
    call.call_id,
    call.started_at.replace(/\.\d+/, ''),
    versionOf(call),
    callerOf(call),
    call.door,
    call.duration_ms?.toFixed(1) ?? '',
    [outcome, call.degraded && 'degraded', call.replayed && 'replayed', call.settled && `settled by ${call.settled.by}`]
      .filter(Boolean)
      .join(', '),
  ];
}

function versionOf({ skill, version }: Pick<CallRecord, 'skill' | 'version'>): string {
  return version ? `${skill}@${version}` : skill;
}

function callerOf({ caller, tenant }: Pick<CallRecord, 'caller' | 'tenant'>): string {
  return tenant ? `${caller} (${tenant})` : caller;
}
