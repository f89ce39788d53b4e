import { asSkillError } from '../../../core/errors.js';
import type { Field } from '../../../core/operation.js';
import type { AskOptions } from '../../../extensions/agent/ask/ask.js';
import { ASK_STATUSES } from '../../../extensions/agent/ask/outcome.js';
import { PROVIDER_FORMATS, type ProviderFormat } from '../../../extensions/agent/formats.js';
import { formatField, namesIn, OFFER, offerOf } from '../../../extensions/agent/operations.js';
import { integer, listOf, object } from '../../../schema/builders.js';
import { ok } from '../reply.js';
import type { Exchange, Reply, Route } from '../route.js';

const SESSION: Field = { type: 'string', description: 'Groups calls of one conversation.' };
const TRACEPARENT: Field = { type: 'string', description: 'A W3C trace to continue.' };
const LIST = listOf({ type: 'object' });

/** These end when the connection does, and `ask` may stream. */
export const AGENT_ROUTES: Route[] = [
  {
    method: 'POST',
    path: '/v1/tools/run',
    operation: 'runTools',
    summary: "Run a model's tool calls, and give the result messages",
    query: { format: formatField(PROVIDER_FORMATS), ...OFFER },
    headers: { traceparent: TRACEPARENT },
    body: {
      reply: { required: true, description: "The model's response, its message, or its list of tool calls." },
      max_result_chars: { type: 'integer', description: 'A longer result is shortened.' },
      session_id: SESSION,
    },
    unknownKeyHint: 'The format, tags and skills go in the query.',
    answers: { 200: object({ messages: LIST }) },
    async handle({ runtime, caller, query, body, request, cancellation }) {
      const messages = await runtime.agent.runTools(caller, body.reply, {
        ...offerOf(query),
        format: query.format as ProviderFormat,
        maxResultChars: body.max_result_chars as number | undefined,
        sessionId: body.session_id as string | undefined,
        traceparent: request.headers.traceparent as string | undefined,
        cancellation,
      });
      return ok({ messages });
    },
  },
  {
    method: 'POST',
    path: '/v1/ask',
    operation: 'ask',
    summary: 'Let the configured model choose and call skills',
    headers: {
      Accept: { type: 'string', description: 'With text/event-stream, progress is streamed.' },
      traceparent: TRACEPARENT,
    },
    body: {
      text: { type: 'string', required: true, description: 'The request, in words.' },
      tags: { description: 'A list: keeps skills with any of these tags.' },
      group: { type: 'string', description: 'Keeps the skills of this group.' },
      dry_run: { type: 'boolean', description: 'Give the chosen skills and inputs, and run nothing.' },
      allow_side_effects: { description: 'Either true, or a list of the skills whose side effects may run.' },
      max_steps: { type: 'integer', description: 'How many times the model may be asked, up to `llm.max_steps`.' },
      session_id: SESSION,
    },
    answers: {
      200: object({ status: { enum: ASK_STATUSES }, calls: LIST, pending: LIST, steps: integer }),
    },
    handle: ask,
  },
];

async function ask({ runtime, caller, body, request, response, cancellation }: Exchange): Promise<Reply | void> {
  const allowed =
    typeof body.allow_side_effects === 'boolean' ? body.allow_side_effects : namesIn(body, 'allow_side_effects');
  const options: AskOptions = {
    tags: namesIn(body, 'tags'),
    group: body.group as string | undefined,
    dryRun: body.dry_run as boolean | undefined,
    maxSteps: body.max_steps as number | undefined,
    sessionId: body.session_id as string | undefined,
    traceparent: request.headers.traceparent as string | undefined,
    confirm: ({ skill }) => allowed === true || (Array.isArray(allowed) && allowed.includes(skill)) || undefined,
    cancellation,
  };
  const question = body.text as string;
  if (!request.headers.accept?.includes('text/event-stream'))
    return ok(await runtime.agent.ask(caller, question, options));

  const stream = (name: string, data: object): void => {
    if (!response.headersSent) {
      response.writeHead(200, {
        'content-type': 'text/event-stream',
        'cache-control': 'no-store',
        'x-accel-buffering': 'no',
      });
    }
    // A skill may report progress faster than the client reads.
    if (name === 'progress' && response.writableNeedDrain) return;
    response.write(`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
  };
  try {
    stream(
      'done',
      await runtime.agent.ask(caller, question, { ...options, onEvent: (event) => stream(event.type, event) }),
    );
  } catch (error) {
    if (!response.headersSent) throw error;
    stream('error', { ok: false, error: asSkillError(error).toJSON() });
  }
  response.end();
}
