import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { checkSettings } from '../../src/config/settings/check-settings.js';
import { startServer } from '../support/cli.js';
import { startMock } from '../support/mock-server.js';
import { makeProject, ROOT, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { settings, stateOf, teller, told } from './support.js';

const CLOUD_PACKAGES = join(ROOT, 'test/optional/cloud/node_modules');
const hasVault = !spawnSync('vault', ['version']).error;
const DUMMY = { access_key_id: 'dummy-id', access_key_secret: 'dummy-secret' };

/** A project with a skill for each source, named as the keys of `sources` are. */
async function start(sources, section, files = {}) {
  const ids = Object.keys(sources);
  const names = { KEY: { from_by_skill: sources } };
  const dir = makeProject(...ids.map((id) => teller(id, ['KEY'])), settings({ names, ...section }), files);
  const project = await openProject(dir, { longLived: false });
  for (const id of ids) await (await project.runtime.secrets.ofProject()).grant(OPERATOR, 'KEY', id);
  return { ...project, read: async (id) => told(await project.call(id)), log: () => JSON.stringify(project.logs) };
}

async function startVault() {
  const { server, host, url } = await startMock();
  await once(server.close(), 'close');
  const flags = ['-dev', '-dev-no-store-token', '-dev-root-token-id=root', `-dev-listen-address=${host}`];
  const env = { PATH: process.env.PATH, HOME: makeProject() };
  const child = spawn('vault', ['server', ...flags], { env, stdio: 'ignore' });
  const exited = once(child, 'exit');
  onTestFinished(() => child.kill('SIGKILL') && exited);
  const post = (path, body) =>
    fetch(`${url}/v1/${path}`, { method: 'POST', headers: { 'x-vault-token': 'root' }, body: JSON.stringify(body) });
  await until(async () => (await post('secret/data/ready', { data: { is: 'yes' } }).catch(() => ({}))).ok);
  return { url, post };
}

test.skipIf(!hasVault)('Vault gives a value, follows its rotation, and fails with the cause', async () => {
  const { url, post } = await startVault();
  await post('secret/data/team a/pay', { data: { key: 'vault-first-value' } });
  const { read, log, dir, call, runtime } = await start(
    { pay: 'vault:team a/pay#key', field: 'vault:team a/pay#other', path: 'vault:nothing#key' },
    { cache_ms: 0, vault: { address: url, token_file: 'token' } },
    { token: 'root\n' },
  );
  expect(await read('pay')).toEqual({ KEY: 'vault-first-value' });
  await post('secret/data/team a/pay', { data: { key: 'vault-second-value' } });
  expect(await read('pay')).toEqual({ KEY: 'vault-second-value' });
  expect([await read('field'), await read('path')]).toEqual(['no_value', 'source_failed']);
  writeFiles(dir, { token: 'expired' });
  expect(await read('pay')).toBe('source_failed');
  writeFiles(dir, { token: 'root' });
  await post('sys/seal', {});
  expect((await call('pay')).error).toMatchObject({ code: 'SECRET_MISSING', retryable: true });
  expect(log()).toMatch(/nothing at this path.*token is wrong.*sealed/);
  await runtime.close();
  expect(/vault-(first|second)-value/.test(stateOf(dir))).toBe(false);
});

test.skipIf(!existsSync(CLOUD_PACKAGES))('the cloud SDKs read from mocks, once for many calls', async () => {
  // The settings give each SDK a key and an endpoint. These close its other ways out as well.
  const absent = join(makeProject(), 'absent');
  const env = {
    AWS_EC2_METADATA_DISABLED: 'true',
    ALIBABA_CLOUD_ECS_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: absent,
    AWS_SHARED_CREDENTIALS_FILE: absent,
  };

  const asked = [];
  const answer = (response, status, body) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  const aws = await startMock(async (request, response) => {
    const { SecretId } = await json(request);
    asked.push([
      SecretId,
      request.headers['x-amz-target'],
      /Credential=([^/]+)/.exec(request.headers.authorization)[1],
    ]);
    if (SecretId === 'prod/db')
      answer(response, 200, { SecretString: '{"user":"aws-db-user","pass":"aws-db-password"}' });
    else answer(response, 400, { __type: 'ResourceNotFoundException', Message: 'No such secret.' });
  });
  const alibaba = await startMock((request, response) => {
    const { SecretName, Action, AccessKeyId } = Object.fromEntries(new URL(request.url, 'http://mock').searchParams);
    asked.push([SecretName, Action, AccessKeyId]);
    if (SecretName === 'pay') answer(response, 200, { SecretData: 'alibaba-value', SecretDataType: 'text' });
    else answer(response, 404, { Code: 'Forbidden.ResourceNotFound', Message: 'Not found.' });
  });
  const { dir } = await start(
    { user: 'aws:prod/db#user', pass: 'aws:prod/db#pass', pay: 'alibaba:pay', a: 'aws:gone', b: 'alibaba:gone' },
    {
      aws: { region: 'eu-west-1', endpoint: aws.url, ...DUMMY },
      alibaba: { region: 'cn-hangzhou', endpoint: alibaba.url, ...DUMMY },
    },
  );
  symlinkSync(CLOUD_PACKAGES, join(dir, 'node_modules'));
  // In a process of its own, because the test runner changes how a CommonJS package is imported.
  const { request, output } = await startServer(dir, [], { env });
  const read = async (id) => told((await request('POST', `/v1/skills/${id}/call`, { input: {} })).body);
  const log = () => output.stderr;
  expect(await Promise.all(['user', 'pass'].map(read)), log()).toEqual([
    { KEY: 'aws-db-user' },
    { KEY: 'aws-db-password' },
  ]);
  for (const _ of [1, 2]) expect(await read('pay'), log()).toEqual({ KEY: 'alibaba-value' });
  expect(asked).toEqual([
    ['prod/db', 'secretsmanager.GetSecretValue', 'dummy-id'],
    ['pay', 'GetSecretValue', 'dummy-id'],
  ]);
  expect([await read('a'), await read('b')]).toEqual(['source_failed', 'source_failed']);
  await expect.poll(log).toMatch(/No such secret.*Forbidden\.ResourceNotFound/s);
});

test('a source that is not set up says what it lacks', async () => {
  const { read, log, call } = await start({ a: 'vault:pay#key', b: 'env:NOT_SET_ANYWHERE' }, {});
  expect(await read('a')).toBe('source_failed');
  expect(log()).toContain('Add secrets.vault to skillyard.yaml.');
  expect((await call('b')).error.message).toContain('Set the environment variable NOT_SET_ANYWHERE');
});

test.each([
  [{ names: { KEY: { from: 'vault:no-field' } } }, 'vault:PATH#FIELD'],
  [{ names: { KEY: { pattern: '(' } } }, 'a regular expression'],
  [{ names: { KEY: { oauth: { token_url: 'http://example.com/token' } } } }, 'an https URL'],
  [{ vault: { address: 'https://vault.example.com' } }, 'token_file'],
  [{ aws: { region: 'eu-west-1', access_key_id: 'id' } }, 'or neither'],
])('the settings %j are refused', (secrets, advice) => {
  const checked = checkSettings('skillyard.yaml', Buffer.from(JSON.stringify({ secrets })));
  expect(checked.settings).toBeUndefined();
  expect(JSON.stringify(checked.problems)).toContain(advice);
});
