import { SkillError } from '../../../core/errors.js';
import { readBytes } from '../body.js';
import { ok } from '../reply.js';
import type { Route } from '../route.js';

/** A body is read before its signature can be checked, so anyone may send this much. */
const MAX_BYTES = 1024 * 1024;

export const CHAT_ROUTES: Route[] = [
  {
    method: 'POST',
    path: '/chat/{platform}',
    operation: 'receiveChatMessage',
    summary: "Take a chat platform's signed webhook",
    public: true,
    takesBytes: true,
    ignoresUnknownQuery: true,
    answers: { 200: { type: 'object', description: "The platform's acknowledgement, which may be empty." } },
    async handle(exchange) {
      const { chat, subject, request, response } = exchange;
      const webhook = await chat.webhookOf(subject);
      const body = await readBytes(exchange, { bytes: MAX_BYTES, what: 'A chat webhook' });
      const answer = await webhook({ headers: request.headers, body });
      if ('refused' in answer) {
        throw new SkillError(answer.refused === 401 ? 'UNAUTHENTICATED' : 'INVALID_INPUT', answer.reason);
      }
      if (answer.json) return ok(answer.json);
      response.writeHead(200, { 'content-length': 0 }).end();
      return undefined;
    },
  },
];
