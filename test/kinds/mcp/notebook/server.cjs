// A stdio MCP server with state, prompts and resources, and some bad habits.
const { writeFileSync } = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const say = (text) => ({ content: [{ type: 'text', text: String(text) }] });
const answers = new Map();
let count = 0;
let cancelled = 0;

const ask = (message) =>
  new Promise((resolve) => {
    const requestedSchema = { type: 'object', properties: { name: { type: 'string' } } };
    answers.set(`q${answers.size}`, resolve);
    send({ id: `q${answers.size - 1}`, method: 'elicitation/create', params: { message, requestedSchema } });
  }).then(({ action, content }) => content?.name ?? action);

const TOOLS = {
  add: () => sleep(5).then(() => say(++count)),
  peek: () => ({ content: [], structuredContent: { count, cancelled, pid: process.pid } }),
  crash: () => process.stderr.write('out of ink\n', () => process.exit(3)),
  hang: (_, { progressToken }) => {
    send({ method: 'notifications/progress', params: { progressToken, progress: 1, total: 2, message: 'half' } });
    return new Promise(() => {});
  },
  greet: async () => say(`${await ask('First name?')} ${await ask('Last name?')}`),
  write: ({ path }) => say(writeFileSync(path, '')),
  get: ({ url }) => fetch(url).then(({ status }) => say(status)),
  large: () => say('x'.repeat(200_000)),
  exact(_, __, id) {
    const json = '{"id":9007199254740993,"at":"2026-01-02T03:04:05","size":"big"}';
    const result = `{"content":[{"type":"text","text":${JSON.stringify(json)}}],"structuredContent":${json}}`;
    process.stdout.write(`working...{"jsonrpc":"2.0","id":${id},"result":${result}}\n`);
    return new Promise(() => {});
  },
};

const METHODS = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {}, prompts: {}, resources: {} } }),
  'tools/call': async ({ name, arguments: input, _meta = {} }, id) => {
    try {
      return await TOOLS[name](input, _meta, id);
    } catch (error) {
      return { isError: true, ...say(error.message) };
    }
  },
  'prompts/list': () => ({
    prompts: [
      { name: 'sum_up', arguments: [{ name: 'tone' }] },
      { name: 'odd', arguments: 1 },
    ],
  }),
  'prompts/get': ({ name, arguments: { tone } }) => ({
    messages: [
      { role: 'user', content: { type: 'text', text: `${name}, ${tone}` } },
      { role: 'user', content: { type: 'resource_link', uri: 'note://count', name: 'count' } },
    ],
  }),
  'resources/list': () => ({ resources: [{ uri: 'note://count', name: 'count' }] }),
  'resources/templates/list': () => ({ resourceTemplates: [{ uriTemplate: 'note://page/{n}', name: 'page' }] }),
  'resources/read': ({ uri }) => ({ contents: [{ uri, text: String(count) }] }),
};

process.stdout.write('Notebook {"ready"} > ');
require('node:readline')
  .createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (method === undefined) answers.get(id)(result);
    else if (method === 'notifications/cancelled') cancelled++;
    else if (id !== undefined) send({ id, result: await METHODS[method](params, id) });
  });
