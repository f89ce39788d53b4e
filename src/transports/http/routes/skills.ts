import type { CallRequest } from '../../../core/call.js';
import { failed, ok } from '../reply.js';
import type { Exchange, Reply, Route } from '../route.js';

export const SKILL_ROUTES: Route[] = [
  {
    method: 'POST',
    path: '/v1/skills/{id}/call',
    operation: 'callSkill',
    summary: 'Call a skill',
    headers: {
      'Idempotency-Key': {
        type: 'string',
        description: 'A repeat with this key gets the first result, marked `replayed`.',
      },
      traceparent: { type: 'string', description: 'A W3C trace to continue.' },
    },
    body: {
      input: { description: "An object that fits the skill's input schema. The default is `{}`." },
      priority: {
        type: 'number',
        description: "The call's place in the queue, from 0 to 100. A higher one goes first.",
      },
      async: {
        type: 'boolean',
        description:
          'Answer 202 with a call id as soon as the call is stored. Poll the `Location` until `status` is `done`.',
      },
      session_id: { type: 'string', description: 'Groups calls of one conversation.' },
    },
    unknownKeyHint:
      'The skill\'s arguments go inside "input", as in {"input": {"text": "hi"}}, and a key goes in the Idempotency-Key header.',
    answers: { 200: 'Success', 202: 'Accepted' },
    handle: call,
  },
];

async function call({ runtime, request: { headers }, cancellation, caller, subject, body }: Exchange): Promise<Reply> {
  const request: CallRequest = {
    skill: subject,
    input: body.input ?? {},
    caller,
    idempotencyKey: headers['idempotency-key'] as string | undefined,
    priority: body.priority as number | undefined,
    sessionId: body.session_id as string | undefined,
    traceparent: headers.traceparent as string | undefined,
    cancellation: body.async ? undefined : cancellation,
  };
  const result = await (body.async ? runtime.submit(request) : runtime.call(request));
  if (!result.ok) return failed(result);
  return body.async ? { status: 202, body: result, headers: { location: `/v1/calls/${result.call_id}` } } : ok(result);
}
