import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { startSlack } from './extensions/chat/slack-mock.js';
import { runCli, startServer } from './support/cli.js';
import { startMock } from './support/mock-server.js';
import { makeProject, writeFiles } from './support/project.js';
import { until } from './support/until.js';
import { connect, connectTo, createToken, LEGACY, MODERN } from './transports/mcp/fixtures.js';

const HR_TOKEN = 'token-of-the-hr-system';
const LEAVE = { start: '2027-03-01', days: 2 };
const COMMANDS = `
commands:
  - name: leave
    skill_id: leave-request
    args: [start, days, reason...]
    reply: 'Request {{id}} is filed.'
`;

function manifest(hr, version, path) {
  return stringify({
    id: 'leave-request',
    version,
    description: 'Files a leave request with HR.',
    approval_required: true,
    required_secrets: ['HR_TOKEN'],
    network_policy: { allowed_hosts: [hr.host] },
    input_schema: {
      type: 'object',
      properties: { start: { type: 'string', format: 'date' }, days: { type: 'integer' }, reason: { type: 'string' } },
      required: ['start', 'days'],
    },
    http: request(hr, path),
  });
}

function request(hr, path) {
  return {
    method: 'POST',
    url: hr.url + path,
    headers: { Authorization: 'Bearer ${secrets.HR_TOKEN}' },
    json: { employee: '${caller.id}', start: '${input.start}', days: '${input.days}', reason: '${input.reason}' },
  };
}

async function startHr() {
  const filed = [];
  const mock = await startMock(async (incoming, response) => {
    const answer = (status, body) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    const leave = await json(incoming);
    if (incoming.headers.authorization !== `Bearer ${HR_TOKEN}`) answer(401, {});
    else if (incoming.url !== '/v1/leave') answer(500, { error: 'no such table' });
    else answer(201, { id: `L-${filed.push(leave)}` });
  });
  return { ...mock, filed };
}

test('an internal API becomes an approved skill at every door, and outlives a faulty version', async () => {
  const [hr, slack] = await Promise.all([startHr(), startSlack()]);
  onTestFinished(() => slack.close());
  const users = { U0STAFF: { user: 'staff', roles: ['staff'] }, U0MANAGER: { user: 'manager', roles: ['manager'] } };
  const dir = makeProject({
    'skills/leave-request/skill.yaml': manifest(hr, '1.0.0', '/v1/leave'),
    'cli-config.yaml': COMMANDS,
    'skillyard.yaml': stringify({
      roles: { staff: { allow: ['leave-request'] }, manager: { approve: ['leave-request'] } },
      chat: { slack: { ...slack.settings, approval_channel: 'C0APPROVALS', users } },
    }),
  });
  const cli = async (line, stdin) => {
    const run = await runCli(dir, line.split(' '), { stdin });
    expect(run.status, run.stderr).toBe(0);
    return run;
  };
  await cli('secret set HR_TOKEN --skill leave-request', HR_TOKEN);
  const [server, token, overStdio, shown, help] = await Promise.all([
    startServer(dir),
    createToken(dir, 'staff', 'staff'),
    connect(dir, 'stdio', LEGACY),
    cli('show leave-request'),
    cli('run leave-request --help'),
  ]);
  expect(parse(shown.stdout).http).toEqual({ ...request(hr, '/v1/leave'), reply: 'auto' });
  expect(help.stdout).toMatch(/until a person approves.*--start <string> +\(required; date\)/s);
  const api = async (method, path, body) => (await server.request(method, path, body)).body;

  // A model asks, a person approves, and the same call then gives the result.
  const overHttp = await connectTo(`${server.url}/mcp`, MODERN, { token });
  const ask = (client, input) => client.callTool({ name: 'leave-request', arguments: input });
  const approved = async (client, input) => {
    const { code, details } = (await ask(client, input))._meta['skillyard/error'];
    expect(code).toBe('APPROVAL_REQUIRED');
    return api('POST', `/v1/calls/${details.call_id}/approve`, {});
  };
  for (const client of [overStdio, overHttp]) {
    await approved(client, LEAVE);
    expect((await ask(client, LEAVE)).structuredContent).toEqual({ id: `L-${hr.filed.length}` });
  }

  // In chat, only the manager's click counts.
  await until(() => server.output.stderr.includes('webhooks at /chat/slack'));
  await slack.attach(server.url);
  const typed = slack.compose({ user: 'U0STAFF', text: "leave 2027-04-01 3 my sister's wedding" });
  await slack.send(typed);
  const post = await until(() => slack.posts('C0APPROVALS')[0]);
  const click = async (user) => {
    const message = slack.click({ user, post, decision: 'approve' });
    await slack.send(message);
    return (await until(() => slack.replies(message)[0])).text;
  };
  expect(await click('U0STAFF')).toMatch(/cannot approve its own/);
  expect(await click('U0MANAGER')).toMatch(/^manager approved/);
  await until(() => slack.replies(typed).some(({ text }) => text === 'Request L-3 is filed.'));
  expect(slack.violations).toEqual([]);
  expect(hr.filed).toEqual([
    { employee: 'local', ...LEAVE },
    { employee: 'staff', ...LEAVE },
    { employee: 'staff', start: '2027-04-01', days: 3, reason: "my sister's wedding" },
  ]);

  // The second version posts to the wrong path, and is rolled back.
  let serial = 0;
  const fileAnother = () => approved(overHttp, { ...LEAVE, reason: `Request ${++serial}` });
  const versions = async () => (await api('GET', '/v1/catalog?id=leave-request')).items;
  writeFiles(dir, { 'next/skill.yaml': manifest(hr, '1.1.0', '/v2/leave') });
  renameSync(join(dir, 'next'), join(dir, 'skills/next'));
  await cli('secret grant HR_TOKEN --skill leave-request@1.1.0');
  await until(async () => (await versions()).length === 2);
  expect(await api('POST', '/v1/skills/leave-request@1.1.0/rollout', { percent: 100 })).toEqual({ ok: true });
  for (let call = 0; call < 5; call++) await fileAnother();
  await until(async () => (await versions()).some(({ note }) => note));
  expect(await fileAnother()).toMatchObject({ version: '1.0.0', ok: true });
  const [list, secrets] = await Promise.all([cli('list'), cli('secret list')]);
  expect(list.stderr).toContain('leave-request@1.1.0 was rolled back');
  expect(secrets.stdout).toContain('leave-request in skills/next');

  // The routes behind the console lead from the overview to the cause.
  await until(async () => (await api('GET', '/v1/overview')).heat_map.some(({ id }) => id === 'leave-request'));
  const { top_errors } = await api('GET', '/v1/skills/leave-request/stats');
  expect(await api('GET', `/v1/calls/${top_errors[0].call_id}`)).toMatchObject({
    version: '1.1.0',
    caller: 'staff',
    error_message: expect.stringMatching(/answered 500.*no such table/),
  });

  // Mended, it becomes the current version.
  writeFiles(dir, { 'skills/next/skill.yaml': manifest(hr, '1.1.0', '/v1/leave') });
  await until(async () => JSON.stringify(await api('GET', '/v1/skills/leave-request@1.1.0')).includes('"v1"'));
  expect(await api('POST', '/v1/skills/leave-request@1.1.0/promote', {})).toEqual({ ok: true });
  expect(await fileAnother()).toMatchObject({ version: '1.1.0', ok: true });
  expect(server.output.stderr + JSON.stringify(await api('GET', '/v1/calls'))).not.toContain(HR_TOKEN);
});
