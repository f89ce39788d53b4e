import type { CallRequest } from '../../../core/call.js';
import { TAGS, tagsOf } from '../fields.js';
import { PAGING, pageById } from '../paging.js';
import { failed, ok } from '../reply.js';
import type { Exchange, Reply, Route } from '../route.js';
import { listOf, object, text } from '../../../schema/builders.js';

const EDGES = listOf(
  object({ from: text, to: text, kind: { enum: ['dependency', 'step', 'fallback', 'event'] } }, { label: text }),
);
const GRAPH = object({ skill: text, needs: EDGES, needed_by: EDGES }, { drawing: text });

export const SKILL_ROUTES: Route[] = [
  {
    method: 'POST',
    path: '/v1/skills/{id}/call',
    operation: 'callSkill',
    summary: 'Call a skill',
    headers: {
      'Idempotency-Key': { type: 'string', description: 'A repeat with this key gets the first result.' },
      traceparent: { type: 'string', description: 'A W3C trace to continue.' },
    },
    body: {
      input: { description: "An object that fits the skill's input schema." },
      priority: { type: 'number', description: '0 to 100; higher goes first.' },
      async: { type: 'boolean', description: 'Answer 202 with a call id as soon as the call is stored.' },
      session_id: { type: 'string', description: 'Groups calls of one conversation.' },
    },
    unknownKeyHint:
      'The skill\'s arguments go inside "input", as in {"input": {"text": "hi"}}, and a key goes in the Idempotency-Key header.',
    answers: { 200: 'Success', 202: 'Accepted' },
    handle: call,
  },
  {
    method: 'GET',
    path: '/v1/skills',
    operation: 'listSkills',
    summary: 'List skills, by id and version',
    query: { tags: TAGS, ...PAGING },
    answers: { 200: 'SkillPage' },
    handle: async ({ runtime, caller, query }) => ok(pageById(await runtime.skills.list(caller, tagsOf(query)), query)),
  },
  {
    method: 'GET',
    path: '/v1/skills/{id}',
    operation: 'showSkill',
    summary: 'Show a skill and its manifest',
    answers: { 200: 'SkillDetail' },
    handle: async ({ runtime, caller, subject }) => ok(await runtime.skills.show(caller, subject)),
  },
  {
    method: 'GET',
    path: '/v1/skills/{id}/graph',
    operation: 'showSkillGraph',
    summary: 'Show what a skill needs and what needs it',
    query: { format: { type: 'string', enum: ['text', 'mermaid'], description: 'Adds a drawing in this format.' } },
    answers: { 200: GRAPH },
    async handle({ runtime, caller, subject, query: { format } }) {
      const graph = runtime.graphs.of(caller, subject);
      if (!format) return ok(graph);
      const { asMermaid, asText } = await import('../../../catalog/relations/draw-graph.js');
      return ok({ ...graph, drawing: format === 'mermaid' ? asMermaid(graph) : asText(graph) });
    },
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
