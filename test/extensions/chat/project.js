// The skills and commands that chat is tested with, and the services that they reach.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { stringify } from 'yaml';
import { skill } from '../../support/project.js';

const TEXT = { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] };
const MENTIONS = '<!channel> <@U123> @here @all <at user_id="all">all</at> <at id=all></at> <at>Ann</at> the end';

export const ROLES = {
  member: { allow: ['*'], deny: ['payroll'] },
  approver: { allow: ['refund'], approve: ['refund'] },
};

/** `note` and `refund` have effects, and `slow` has none. Each reports to the ledger, which holds `slow` until released. */
export function chatProject(ledger) {
  const reporting = (id, verb, manifest) =>
    skill(
      id,
      `module.exports = async ({ text }, { callId }) => {
        await fetch('${ledger.url}/${id}', { method: 'POST', body: JSON.stringify({ text, callId }) });
        return '${verb} ' + text;
      };`,
      { input_schema: TEXT, network_policy: { allowed_hosts: [ledger.host], timeout_ms: 60_000 }, ...manifest },
    );
  const giving = (id, expression, manifest) =>
    skill(id, `module.exports = (input, context) => ${expression};`, { side_effect: false, ...manifest });
  const commands = [
    ...['echo', 'note', 'slow', 'refund', 'payroll'].map((name) => ({ name, skill_id: name, args: ['text'] })),
    ...['who', 'shout', 'long'].map((name) => ({ name, skill_id: name })),
  ];
  return {
    ...reporting('note', 'noted'),
    ...reporting('payroll', 'noted'),
    ...reporting('refund', 'noted', { approval_required: true }),
    ...reporting('slow', 'waited', { side_effect: false, timeout_ms: 60_000 }),
    ...giving('echo', 'input.text', { input_schema: TEXT }),
    ...giving('who', 'JSON.stringify({ userId: context.userId, ...context.caller })'),
    ...giving('shout', JSON.stringify(MENTIONS)),
    ...giving('long', `'汉<&😀 '.repeat(40_000)`),
    'cli-config.yaml': stringify({ commands }),
  };
}

export async function startChatLedger() {
  const entries = [];
  const gates = new Map();
  const gateOf = (text) => {
    const gate = gates.get(text) ?? {};
    gate.opened ??= new Promise((resolve) => (gate.open = resolve));
    return gates.set(text, gate).get(text);
  };
  const service = await listen(async (entry, path) => {
    entries.push(entry);
    if (path === '/slow') await gateOf(entry.text).opened;
    return {};
  });
  return {
    ...service,
    find: (text) => entries.find((entry) => entry.text === text),
    count: (text) => entries.filter((entry) => entry.text === text).length,
    release: (text) => gateOf(text).open(),
  };
}

/** Calls `note` when it is asked to write something down, and `who` when asked that, and repeats what it is then told. */
export function startChatModel() {
  return listen(({ messages }) => {
    const { role, content } = messages.at(-1);
    const text = /write down (\S+)/.exec(content)?.[1];
    const [name, input] = text ? ['note', { text }] : ['who', {}];
    const call = { id: 'call', type: 'function', function: { name, arguments: JSON.stringify(input) } };
    const calls = role === 'user' && /write down|who I am/.test(content);
    const message = calls ? { tool_calls: [call] } : { content: `The model saw ${content}` };
    return { choices: [{ message: { role: 'assistant', ...message }, finish_reason: 'stop' }] };
  });
}

async function listen(answer) {
  const server = createServer(async (request, response) => {
    const body = JSON.stringify(await answer(await json(request), request.url));
    response.writeHead(200, { 'content-type': 'application/json' }).end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}`, close: () => server.close().closeAllConnections() };
}
