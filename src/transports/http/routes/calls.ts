import type { Settlement } from '../../../core/call-record.js';
import { PAGING } from '../paging.js';
import { ok } from '../reply.js';
import type { Route } from '../route.js';

export const CALL_ROUTES: Route[] = [
  {
    method: 'GET',
    path: '/v1/calls',
    operation: 'listCalls',
    summary: 'List calls, newest first',
    query: {
      skill: { type: 'string', description: 'Only calls to this skill.' },
      caller: { type: 'string', description: 'Only calls by this caller.' },
      tenant: { type: 'string', description: 'With caller: only in this tenant.' },
      status: { type: 'string', description: 'Only calls with this status.' },
      code: { type: 'string', description: 'Only calls that failed with this error code.' },
      ...PAGING,
    },
    answers: { 200: 'CallPage' },
    handle: async ({ runtime, caller, query }) => ok(await runtime.calls.list(caller, query)),
  },
  {
    method: 'GET',
    path: '/v1/calls/{call_id}',
    operation: 'showCall',
    summary: 'Show a call, with its result where that is kept',
    answers: { 200: 'Call' },
    handle: async ({ runtime, caller, subject }) => ok(await runtime.calls.get(caller, subject)),
  },
  {
    method: 'POST',
    path: '/v1/calls/{call_id}/cancel',
    operation: 'cancelCall',
    summary: 'Cancel an async call',
    body: {},
    answers: { 200: 'Call' },
    handle: async ({ runtime, caller, subject }) => ok(await runtime.calls.cancel(caller, subject)),
  },
  {
    method: 'POST',
    path: '/v1/calls/{call_id}/settle',
    operation: 'settleCall',
    summary: 'Record what became of a call whose outcome was unknown',
    body: {
      outcome: {
        type: 'string',
        enum: ['succeeded', 'failed'],
        required: true,
        description: 'Say "succeeded" if the effect happened, and "failed" if it did not.',
      },
      output: { description: 'What a repeat of a call that succeeded is given.' },
    },
    answers: { 200: 'Call' },
    handle: async ({ runtime, caller, subject, body }) =>
      ok(await runtime.calls.settle(caller, subject, body as Settlement)),
  },
];
