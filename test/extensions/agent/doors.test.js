import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { ADMIN_TOKEN, runCli, startServer } from '../../support/cli.js';
import { CLI, makeProject } from '../../support/project.js';
import { calling, ROLES, saying, startModel, startSkills, toolCall } from './fixtures.js';

const PAY = calling(toolCall('pay', { amount: 5 }));
const env = { NO_COLOR: '1' };
const hasScript = spawnSync('script', ['--version'], { encoding: 'utf8' }).stdout?.includes('util-linux');

async function make() {
  const [{ files, paid }, model] = [await startSkills(), await startModel()];
  const dir = makeProject(files, { 'skillyard.yaml': `${ROLES}llm: { base_url: '${model.url}', model: m }` });
  return { dir, paid, model };
}

test('the command line', async () => {
  const { dir, paid, model } = await make();
  const run = (...args) => (model.play(PAY, saying('Paid.')), runCli(dir, args, { env }));

  const exported = await run('tools', '--format', 'anthropic', '--strict', '--role', 'reader');
  expect(JSON.parse(exported.stdout)).toMatchObject([{ name: 'weather', strict: true }]);
  expect(await run('ask', 'pay 5', '--dry-run')).toMatchObject({ status: 0, stdout: 'pay {"amount":5,"delay":0}\n' });
  expect(await run('ask', 'pay 5')).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('--yes') });
  expect(paid).toEqual([]);
  expect(await run('ask', 'pay', '5', '--yes')).toMatchObject({
    status: 0,
    stdout: 'Paid.\n',
    stderr: expect.stringContaining('Calling pay'),
  });
  expect(paid).toEqual([5]);
});

test.skipIf(!hasScript)('a terminal is shown the input and asked', async () => {
  const { dir, paid, model } = await make();
  model.play(PAY, calling(toolCall('pay', { amount: 6 })));
  const command = '"$NODE" "$CLI" ask pay --dir "$DIR"';
  const terminal = spawn('script', ['-qec', command, '/dev/null'], {
    env: { ...process.env, ...env, NODE: process.execPath, CLI, DIR: dir },
  });
  onTestFinished(() => terminal.kill());
  const answers = ['y\n', '\n'];
  let screen = '';
  terminal.stdout.on('data', (text) => {
    screen += text;
    if (String(text).includes('[y/N]')) terminal.stdin.write(answers.shift() ?? '');
  });
  expect((await once(terminal, 'close'))[0]).toBe(1);
  expect(screen).toMatch(/"amount": 5.*"amount": 6.*Declined/s);
  expect(paid).toEqual([5]);
});

test('HTTP', async () => {
  const { dir, paid, model } = await make();
  const { request, url } = await startServer(dir, ['--anonymous'], { env });
  const ask = async (body) => (model.play(PAY), (await request('POST', '/v1/ask', { text: 'pay 5', ...body })).body);

  const offer = '?format=openai&tags=travel&strict=true';
  expect((await request('GET', `/v1/tools${offer}`)).body).toMatchObject({
    tools: [{ function: { name: 'weather', strict: true } }],
    warnings: [],
  });
  const reply = calling(toolCall('weather', { city: 'Oslo' }), ...PAY.tool_calls);
  const { messages } = (await request('POST', `/v1/tools/run${offer}`, { reply })).body;
  expect(JSON.parse(messages[0].content)).toEqual({
    input: { city: 'Oslo' },
    by: expect.not.stringMatching(/^local$/),
  });
  expect(messages[1].content).toMatch(/^SKILL_NOT_FOUND/);
  expect((await request('GET', '/v1/tools?format=openai&skills=')).body.tools).toEqual([]);

  expect(await ask({})).toMatchObject({ status: 'pending', pending: [{ skill: 'pay', input: { amount: 5 } }] });
  expect(await ask({ allow_side_effects: ['echo'] })).toMatchObject({ status: 'pending' });
  expect(await ask({ allow_side_effects: 1 })).toMatchObject({ error: { code: 'INVALID_INPUT' } });
  expect(paid).toEqual([]);

  const stream = (headers) =>
    fetch(`${url}/v1/ask`, {
      method: 'POST',
      headers: { accept: 'text/event-stream', 'content-type': 'application/json', ...headers },
      body: JSON.stringify({ text: 'pay 5', allow_side_effects: ['pay'] }),
    });
  expect((await stream({})).status).toBe(401);
  model.play(PAY, saying('Paid.'));
  const events = await (await stream({ authorization: `Bearer ${ADMIN_TOKEN}` })).text();
  expect(events.match(/(?<=^event: ).*/gm)).toEqual(['shortlist', 'step', 'call', 'result', 'step', 'done']);
  expect(events).toContain('"answer":"Paid."');
  expect(paid).toEqual([5]);
});
