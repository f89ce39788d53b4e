import { ok } from '../reply.js';
import type { Route } from '../route.js';
import { integer, object, pageOf, text } from '../../../schema/builders.js';

const DEAD_LETTER = object({
  id: text,
  source: text,
  skill: text,
  input: {},
  created_at: text,
  attempts: integer,
  call_id: text,
  error_code: text,
  error_message: text,
});

export const EVENT_ROUTES: Route[] = [
  {
    method: 'GET',
    path: '/v1/dead-letters',
    operation: 'listDeadLetters',
    summary: 'List the events that could not be delivered',
    query: { cursor: { type: 'string', description: 'The next_cursor of the page before.' } },
    answers: { 200: pageOf(DEAD_LETTER) },
    handle: async ({ runtime, caller, query }) =>
      ok(await runtime.deadLetters.list(caller, query.cursor as string | undefined)),
  },
  {
    method: 'POST',
    path: '/v1/dead-letters/{id}/retry',
    operation: 'retryDeadLetter',
    summary: 'Deliver a dead letter again',
    body: {},
    answers: { 200: 'Done' },
    handle: ({ runtime, caller, subject }) => runtime.deadLetters.retry(caller, subject).then(() => ok({ ok: true })),
  },
  {
    method: 'DELETE',
    path: '/v1/dead-letters/{id}',
    operation: 'discardDeadLetter',
    summary: 'Discard a dead letter',
    answers: { 200: 'Done' },
    handle: ({ runtime, caller, subject }) => runtime.deadLetters.discard(caller, subject).then(() => ok({ ok: true })),
  },
];
