import { isAdmin } from '../../../auth/permissions.js';
import { ok } from '../reply.js';
import type { PublicExchange, Route } from '../route.js';
import { flag, listOf, object, text } from '../../../schema/builders.js';

const CATALOG_ENTRY = object(
  { id: text, version: text, status: text, description: text, current: flag, tags: listOf(text) },
  { name: text, owner: text, group: text, kind: text, required_secrets: listOf(text) },
);

export const CONSOLE_ROUTES: Route[] = [
  {
    method: 'GET',
    path: '/',
    operation: 'showConsole',
    summary: 'Open the web console',
    public: true,
    ignoresUnknownQuery: true,
    answers: { 200: 'bytes' },
    handle: (exchange) => sendFile(exchange, 'index.html'),
  },
  {
    method: 'GET',
    path: '/console/{file}',
    operation: 'showConsoleFile',
    summary: "Get the console's script, styles or icon",
    public: true,
    ignoresUnknownQuery: true,
    answers: { 200: 'bytes' },
    handle: (exchange) => sendFile(exchange, exchange.subject),
  },
  {
    method: 'GET',
    path: '/v1/catalog',
    operation: 'showCatalog',
    summary: 'List every version of every skill at once, with its name, owner, group and kind',
    query: { id: { type: 'string', description: 'Keeps the versions of this skill.' } },
    answers: { 200: object({ items: listOf(CATALOG_ENTRY) }, { dir: text }) },
    async handle({ runtime, caller, query }) {
      const { catalogOf } = await import('../console/catalog.js');
      const items = await catalogOf(runtime, caller, query.id as string | undefined);
      return ok({ items, ...(isAdmin(caller) && { dir: runtime.dir }) });
    },
  },
  {
    method: 'POST',
    path: '/v1/skills/{id}/stream',
    operation: 'streamCall',
    summary: 'Call a skill, and get its progress, its result and, for an admin, its logs as lines of JSON',
    headers: { 'Idempotency-Key': { type: 'string', description: 'A repeat with this key gets the first result.' } },
    body: { input: { description: "An object that fits the skill's input schema." } },
    unknownKeyHint: 'The skill\'s arguments go inside "input", as in {"input": {"text": "hi"}}.',
    answers: { 200: 'bytes' },
    handle: async (exchange) => (await import('../console/stream-call.js')).streamCall(exchange),
  },
];

async function sendFile(exchange: PublicExchange, name: string): Promise<void> {
  await (await import('../console/built-files.js')).sendBuiltFile(exchange, name);
}
