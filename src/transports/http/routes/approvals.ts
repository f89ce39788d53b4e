import { ok } from '../reply.js';
import type { Route } from '../route.js';
import { listOf, object, text } from '../../../schema/builders.js';

const PENDING = object(
  {
    call_id: text,
    skill: text,
    version: text,
    description: text,
    caller: text,
    input: {},
    requested_at: text,
    expires_at: text,
  },
  { tenant: text, same_as_unsettled: text },
);

export const APPROVAL_ROUTES: Route[] = [
  {
    method: 'GET',
    path: '/v1/approvals',
    operation: 'listApprovals',
    summary: 'List the calls that wait for your approval, each with its exact input',
    answers: { 200: object({ items: listOf(PENDING) }) },
    handle: async ({ runtime, caller }) => ok({ items: await runtime.approvals.list(caller) }),
  },
  {
    method: 'POST',
    path: '/v1/calls/{call_id}/approve',
    operation: 'approveCall',
    summary: "Approve another caller's call, and run it",
    body: {},
    answers: { 200: 'Call' },
    handle: async ({ runtime, caller, subject }) => ok(await runtime.approvals.approve(caller, subject)),
  },
  {
    method: 'POST',
    path: '/v1/calls/{call_id}/reject',
    operation: 'rejectCall',
    summary: 'Reject a call that waits for approval',
    body: { reason: { type: 'string', description: 'Its caller is told this.' } },
    answers: { 200: 'Call' },
    handle: async ({ runtime, caller, subject, body }) =>
      ok(await runtime.approvals.reject(caller, subject, body.reason as string | undefined)),
  },
];
