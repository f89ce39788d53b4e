import { setTimeout as delay } from 'node:timers/promises';
import { stdioSession } from '../harness/mcp.js';
import { compareTrials, median, timeBareNode, timed } from '../harness/measure.js';
import { ECHO_SKILLS, settings, skill } from '../harness/skills.js';
import { CLI, checkEcho, openLibrary, startServer } from '../harness/skillyard.js';

/** Between scripts, so that the server has replaced the process that the last one took. */
const PAUSE_MS = 250;
const CALLS = 1500;
const ROWS = 5000;
const PAGE = 250;
const WRITES = 20;

const RUNNERS = { ...runner('run-script', true), ...runner('read-script', false) };

export default async function script(bench) {
  await emptyScript(bench);
  await callInScript(bench);
  await modelContext(bench);
}

async function emptyScript(bench) {
  const server = await startServer(bench, bench.project(RUNNERS));
  const caller = server.connect();
  for (const [id, what] of [
    ['read-script', 'that only reads'],
    ['run-script', 'with side effects'],
  ]) {
    const run = async () => expect((await caller.send(id, { code: 'return 1' })).output?.result, 1);
    for (let call = 0; call < 5; call++) await run();
    const [runs, starts] = [[], []];
    for (let round = 0; round < bench.size(15, 7); round++) {
      await delay(PAUSE_MS);
      starts.push(await timeBareNode());
      runs.push(await timed(run));
    }
    const peer = { name: 'bare Node', value: median(starts) };
    bench.report({ what: `"return 1" in a script skill ${what}`, value: median(runs), unit: 'ms', peer, atMost: 0.5 });
  }
  await server.stop();
}

/** The script's whole time is shared out among its calls. */
async function callInScript(bench) {
  const { call } = await openLibrary(bench, bench.project(ECHO_SKILLS, RUNNERS));
  const code = `let same = 0;
    for (let n = 0; n < ${CALLS}; n++) if ((await skills.echo({ text: 'call ' + n })).text === 'call ' + n) same++;
    return same;`;
  const direct = async () => {
    for (let n = 0; n < CALLS; n++) checkEcho(await call('echo', { text: `call ${n}` }), `call ${n}`);
  };
  const scripted = async () => expect((await call('run-script', { code })).result, CALLS);
  const perCall = (work) => async () => {
    await delay(PAUSE_MS);
    return ((await timed(work)) * 1000) / CALLS;
  };
  const [library, inScript] = await compareTrials([perCall(direct), perCall(scripted)], bench.size(9, 5));
  const peer = { name: 'library call', value: library };
  bench.report({ what: 'a call within a script', value: inScript, unit: 'µs', peer, atMost: 2 });
}

/** Counts the list of tools, and each call's arguments and text, as a model that makes no mistake would meet them. */
async function modelContext(bench) {
  const withScript = await joinTask(bench, [RUNNERS], async (use) => {
    const code = `const all = async (list) => (await Promise.all(Array.from({ length: ${ROWS / PAGE} }, (_, page) => list({ page })))).flatMap(({ rows }) => rows);
const [orders, customers] = await Promise.all([all(skills.listOrders), all(skills.listCustomers)]);
const byId = new Map(customers.map((customer) => [customer.id, customer]));
const late = orders.filter((order) => order.status === 'late');
await Promise.all(late.map((order) => skills.saveReminder({ order: order.id, email: byId.get(order.customer).email })));
return late.length;`;
    return (await use('run-script', { code })).result;
  });
  const inSearchMode = await joinTask(bench, [], async (use) => {
    const all = async (id) => {
      const rows = [];
      for (let page = 0; page < ROWS / PAGE; page++)
        rows.push(...(await use('CallReadOnlySkill', { id, input: { page } })).rows);
      return rows;
    };
    const late = (await all('list-orders')).filter(({ status }) => status === 'late');
    const byId = new Map((await all('list-customers')).map((customer) => [customer.id, customer]));
    for (const { id, customer } of late)
      await use('CallSkillWithEffects', { id: 'save-reminder', input: { order: id, email: byId.get(customer).email } });
    return late.length;
  });
  bench.report({
    what: `context to join ${2 * ROWS} rows and write ${WRITES}`,
    value: withScript / 1000,
    unit: 'kB',
    peer: { name: 'search mode', value: inSearchMode / 1000 },
    atMost: 0.02,
  });
}

async function joinTask(bench, more, work) {
  const object = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });
  const [text, whole] = [{ type: 'string' }, { type: 'integer' }];
  const table = (id, description, fields, row) =>
    skill(id, {
      returns: `{ rows: Array.from({ length: ${PAGE} }, (_, at) => input.page * ${PAGE} + at).map((id) => (${row})) }`,
      manifest: {
        description,
        input_schema: object({ page: whole }),
        output_schema: object({ rows: { type: 'array', items: object(fields) } }),
      },
    });
  const dir = bench.project(
    ...more,
    settings({ mcp: { tools: 'search' } }),
    table(
      'list-orders',
      'Lists a page of orders.',
      { id: whole, customer: whole, cents: whole, placed: text, status: text },
      `{ id, customer: (id * 7) % ${ROWS}, cents: 1000 + id, placed: '2026-03-14', status: id % ${ROWS / WRITES} ? 'paid' : 'late' }`,
    ),
    table(
      'list-customers',
      'Lists a page of customers.',
      { id: whole, name: text, email: text },
      "{ id, name: 'Customer ' + id, email: 'customer' + id + '@example.com' }",
    ),
    skill('save-reminder', {
      returns: '{ saved: true }',
      manifest: {
        description: 'Saves a reminder about an order.',
        side_effect: true,
        input_schema: object({ order: whole, email: text }),
        output_schema: object({ saved: { type: 'boolean' } }),
      },
    }),
  );
  const server = bench.start([CLI, 'mcp', '--dir', dir]);
  const request = await stdioSession(server);
  let bytes = Buffer.byteLength(JSON.stringify((await request('tools/list', {})).tools));
  const use = async (name, input) => {
    const [{ text }] = (await request('tools/call', { name, arguments: input })).content;
    bytes += Buffer.byteLength(name + JSON.stringify(input) + text);
    return JSON.parse(text);
  };
  const { skills } = await use('FindSkills', { query: 'orders, customers and reminders' });
  for (const { id, signature } of skills) if (!signature) await use('DescribeSkill', { id });
  expect(await work(use), WRITES);
  await server.stop();
  return bytes;
}

function runner(id, side_effect) {
  const manifest = { id, description: `Runs a script (${id}).`, script: { skills: ['*'] }, side_effect };
  return { [`skills/${id}/skill.yaml`]: JSON.stringify(manifest) };
}

function expect(got, wanted) {
  if (got !== wanted) throw new Error(`Expected ${wanted}, but got ${JSON.stringify(got)}`);
}
