import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { readPackage } from '../../../src/authoring/packages/archive.js';
import { planInstall } from '../../../src/authoring/packages/install.js';
import { restore } from '../../../src/authoring/packages/restore.js';
import { DEFAULT_SETTINGS } from '../../../src/config/settings.js';
import { registry } from '../../../src/extensions/market/download.js';
import { runCli } from '../../support/cli.js';
import { startMock } from '../../support/mock-server.js';
import { makeProject } from '../../support/project.js';
import { marketProject, packageOf, rules, startMarket } from './support.js';

const { limits } = DEFAULT_SETTINGS;

test('one project publishes, the operator of the server approves, and a third installs and restores', async () => {
  const { user1, url, dir, call, runtime } = await startMarket(marketProject());
  const env = { SKILLYARD_MARKET_TOKEN: user1.token, SKILLYARD_MARKET_URL: '' };
  const manifest = stringify(rules('tier', '1.0.0'));
  const author = makeProject({ 'skills/tier/skill.yaml': manifest });
  const purpose = 'Prices.\nblocked  no';
  const published = await runCli(author, ['publish', 'tier', '--purpose', purpose, '--url', url], { env });
  expect(published).toMatchObject({ status: 0, stdout: expect.stringMatching(/^purpose +Prices\. blocked no$/m) });

  const [, id] = /^submission +(\w+)/.exec(published.stdout);
  const shown = await runCli(dir, ['market', 'show', id], { env });
  expect(shown.stdout).toMatch(/^\+ roles +author, lead$/m);
  const [, line] = /To release it: skillyard (.*) --dir/.exec(shown.stderr);
  expect(await runCli(dir, line.split(' '), { env })).toMatchObject({ status: 0, stdout: 'tier@1.0.0 is released.\n' });
  await expect.poll(async () => (await call('tier')).ok, { timeout: 30_000 }).toBe(true);

  const user = makeProject();
  const installed = await runCli(user, ['install', 'tier', '--from', `${url}/`, '--yes'], { env });
  expect(installed.status, installed.stderr).toBe(0);
  const lock = readFileSync(join(user, 'skillyard-lock.json'), 'utf8');
  expect(JSON.parse(lock).packages['skills/tier']).toMatchObject({
    digest: (await user1.show(id)).digest,
    source: { type: 'market', url, skill: 'tier', version: '1.0.0' },
  });
  expect(lock + installed.stdout + installed.stderr).not.toContain(user1.token);
  const { items } = await runtime.access.audit.list({ id: 'root', roles: ['admin'] }, {});
  expect(items).toContainEqual(expect.objectContaining({ action: 'market.downloaded', actor: 'user1' }));

  useToken(user1.token);
  rmSync(join(user, 'skills'), { recursive: true });
  const project = { dir: user, limits, registry };
  expect(await restore(project, false)).toMatchObject([{ error: expect.stringContaining('SKILLYARD_MARKET_URL') }]);
  vi.stubEnv('SKILLYARD_MARKET_URL', url);
  expect(await restore(project, false)).toMatchObject([{ status: 'restored' }]);
  expect(readFileSync(join(user, 'skills/tier/skill.yaml'), 'utf8')).toBe(manifest);
});

test('an install takes only the approved files of the skill that it asked for', async () => {
  const bytes = await packageOf(rules('other', '1.0.0'));
  const { digest } = await readPackage(bytes, limits);
  const paths = [];
  const server = await startMock(({ url }, response) => {
    paths.push(url);
    if (url.includes('moved')) return response.writeHead(302, { location: '/elsewhere' }).end();
    const offer = { version: '1.0.0', digest: url.includes('altered') ? `sha256:${'0'.repeat(64)}` : digest };
    response.end(url.endsWith('/package') ? bytes : JSON.stringify(offer));
  });
  const dir = makeProject();
  const plan = (text, from = server.url) => planInstall({ dir, limits, registry }, { text, from }, []);
  useToken('');
  await expect(plan('other')).rejects.toThrow('SKILLYARD_MARKET_TOKEN');
  useToken('a-token');
  await expect(plan('other', server.url.replace('//', '//me:token@'))).rejects.toThrow('no token in it');
  expect(paths).toEqual([]);
  await expect(plan('altered')).rejects.toThrow('other files');
  await expect(plan('tier')).rejects.toThrow('sent other@1.0.0');
  await expect(plan('moved')).rejects.toThrow('status 302');
  expect(paths).not.toContain('/elsewhere');
  expect(existsSync(join(dir, 'skills'))).toBe(false);
});

function useToken(token) {
  vi.stubEnv('SKILLYARD_MARKET_TOKEN', token).stubEnv('SKILLYARD_MARKET_URL', '');
  onTestFinished(() => vi.unstubAllEnvs());
}
