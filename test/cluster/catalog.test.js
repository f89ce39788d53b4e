import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Blobs } from '../../src/extensions/cluster/catalog/blobs.js';
import { copyPackages } from '../../src/extensions/cluster/catalog/copy-in.js';
import { pushSkills } from '../../src/extensions/cluster/catalog/push.js';
import { openPostgres } from '../../src/store/open-database.js';
import { startRegistry } from '../catalog/registry.js';
import { packageOf, rules } from '../extensions/market/support.js';
import { makeProject, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { until } from '../support/until.js';
import { KEY, startCluster } from './support/cluster.js';
import { startPostgres } from './support/postgres.js';

const says = (id, word, manifest, folder) => skill(id, `module.exports = () => '${word}';`, manifest, folder);
const table = (id, word, folder = id) => ({
  [`skills/${folder}/skill.yaml`]: JSON.stringify({ id, description: word, rules: { table: [{ output: word }] } }),
});
const SERVER = { recovers: true };
const COMMAND = { longLived: false };

/** Nodes in this process, which run calls themselves. */
async function start(databaseUrl) {
  vi.stubEnv('SKILLYARD_KEY', KEY);
  const cluster = await startCluster({ databaseUrl });
  async function open(files, options, dir = cluster.folder({ files })) {
    const node = await openProject(dir, options);
    const { skills } = node.runtime;
    return {
      ...node,
      words: () => Object.fromEntries(skills.callable(OPERATOR).map(({ id, manifest }) => [id, manifest.description])),
      logged: (pattern) => node.logs.some(({ message }) => pattern.test(message)),
    };
  }
  const folders = async () =>
    (await cluster.query('SELECT folder FROM skill_folders ORDER BY 1')).map((row) => row.folder);
  return { ...cluster, open, folders };
}

const eventually = (look) => expect.poll(look, { timeout: 20_000, interval: 10 });
const mirrored = (dir) => readdirSync(join(dir, '.skillyard/cluster/skills'), { recursive: true });

test('edits on a server reach a worker and a server that have no skills, and nothing private travels', async () => {
  const cluster = await startCluster();
  const large = Buffer.alloc(3_000_000, 'seven..');
  const reads = `module.exports = () => require('crypto').hash('sha256', require('fs').readFileSync(__dirname + '/data'));`;
  const dir = cluster.folder({
    files: {
      ...says('a', 'one', { pool: 'far' }),
      ...skill('reads', reads, { pool: 'far' }, 'team/reads'),
      'skills/team/reads/data': large,
      'skills/a/.env': 'TOKEN=private',
      'skills/a/node_modules/private/index.js': '',
      'skills/guide/SKILL.md': '---\nname: guide\ndescription: A guide.\n---\nRead this.',
      'outside.txt': 'private',
    },
  });
  symlinkSync(join(dir, 'outside.txt'), join(dir, 'skills/a/private.txt'));
  await cluster.serve({ dir });
  const [other, worker] = await Promise.all([cluster.serve(), cluster.worker({ args: ['--pool', 'far'] })]);
  const answer = async (id) => other.call(id).then(({ output, error }) => output ?? error.code);
  expect([await answer('a'), await answer('reads')]).toEqual(['one', hash('sha256', large)]);
  expect(await answer('guide')).toEqual({ text: 'Read this.', files: [] });
  expect((await other.request('GET', '/v1/skills/guide')).body.manual).toBe('Read this.');
  expect(mirrored(worker.dir).filter((path) => /index\.js|private|\.env/.test(path))).toHaveLength(2);

  for (const word of ['two', 'one']) {
    writeFiles(dir, says('a', word, { pool: 'far' }));
    await eventually(() => answer('a')).toBe(word);
  }
  renameSync(join(dir, 'skills/a'), join(dir, 'away'));
  await eventually(() => answer('a')).toBe('SKILL_NOT_FOUND');
  renameSync(join(dir, 'away'), join(dir, 'skills/a'));
  await eventually(() => answer('a')).toBe('one');
});

test('an old image, an empty folder and a process that is no server change nothing, and say so', async () => {
  const { open, folders } = await start();
  const old = { ...table('a', 'old'), ...table('b', 'old') };
  expect((await open(old, COMMAND)).words()).toEqual({ a: 'old', b: 'old' });
  const newer = await open({ ...table('a', 'new'), ...table('b', 'old'), ...table('c', 'new') }, SERVER);
  rmSync(join(newer.dir, 'skills/b'), { recursive: true });
  await eventually(newer.words).toEqual({ a: 'new', c: 'new' });

  const stale = await open(old, SERVER);
  const unpublished = table('d', 'draft');
  const [empty, command, reader] = [await open({}, SERVER), await open(unpublished, COMMAND), await open({})];
  for (const node of [stale, empty, command, reader]) expect(node.words()).toEqual({ a: 'new', c: 'new' });
  expect(stale.logged(/differs from them in skills\/a, skills\/b.*cluster push/)).toBe(true);
  expect(command.logged(/differs from them in skills\/d.*cluster push/)).toBe(true);

  writeFiles(reader.dir, unpublished);
  await until(() => reader.logged(/differs from them in skills\/d/));
  stale.logs.length = 0;
  rmSync(join(stale.dir, 'skills/a'), { recursive: true });
  await until(() => stale.logged(/differs from them in skills\/a\./));
  expect(await folders()).toEqual(['skills/a', 'skills/c']);
});

test('a volume that is swapped or goes away neither rolls back nor deletes', async () => {
  const { open, folder, folders } = await start();
  const old = makeProject(table('a', 'old'));
  const newer = makeProject(table('a', 'new'), table('b', 'new'));
  await open(table('a', 'old'), COMMAND);
  const dir = folder();
  symlinkSync(join(newer, 'skills'), join(dir, 'skills'));
  const server = await open({}, SERVER, dir);

  symlinkSync(join(old, 'skills'), join(dir, 'next'));
  renameSync(join(dir, 'next'), join(dir, 'skills'));
  await until(() => server.logged(/no longer reach skills\/b/) && server.logged(/differs from them in skills\/a/));
  writeFiles(dir, table('c', 'new'));
  await eventually(server.words).toEqual({ a: 'new', b: 'new', c: 'new' });
  rmSync(join(dir, 'skills'));
  mkdirSync(join(dir, 'skills'));
  await until(() => server.logged(/no longer reach skills\/a, skills\/c/));
  expect(await folders()).toEqual(['skills/a', 'skills/b', 'skills/c']);
});

test('an edit made while Postgres is down is published when it is back', async () => {
  const postgres = await startPostgres();
  const { open } = await start(postgres.url);
  const server = await open(table('a', 'old'), SERVER);
  await postgres.stop();
  writeFiles(server.dir, table('a', 'new'));
  await until(() => server.logged(/Cannot publish skills/));
  expect(server.words()).toEqual({ a: 'old' });
  await postgres.start();
  await eventually(server.words).toEqual({ a: 'new' });
});

test('a skill inside another travels with it, and alone once the outer one is gone', async () => {
  const { open, folders } = await start();
  const outer = table('outer', 'x');
  const server = await open({ ...outer, ...table('inner', 'y', 'outer/inner') }, SERVER);
  expect([server.words(), await folders()]).toEqual([{ inner: 'y', outer: 'x' }, ['skills/outer']]);
  rmSync(join(server.dir, 'skills/outer/skill.yaml'));
  await eventually(server.words).toEqual({ inner: 'y' });
  expect(await folders()).toEqual(['skills/outer/inner']);
  writeFiles(server.dir, outer);
  await eventually(server.words).toEqual({ inner: 'y', outer: 'x' });
  expect(await folders()).toEqual(['skills/outer']);
});

test('status shows the differences, push rolls back and prunes, and check reads this project', async () => {
  const { open, folder, run, query, folders } = await start();
  await open(table('a', 'old'), COMMAND);
  const server = await open({ ...table('a', 'new'), ...table('b', 'new'), ...table('m', 'm', '@market/m@1') }, SERVER);
  const dir = folder({ files: { ...table('a', 'old'), 'skills/c/skill.yaml': 'id: c' } });
  const json = async (...args) => JSON.parse((await run([...args, '--json'], { dir })).stdout);
  expect((await json('cluster', 'status')).map(({ folder, state }) => `${folder} ${state}`)).toEqual([
    'skills/@market/m@1 released',
    'skills/a older',
    'skills/b cluster_only',
    'skills/c new',
  ]);
  writeFiles(dir, table('d', 'draft'));
  expect(await json('check')).toMatchObject({ ok: false, checked: 3 });
  expect(await query("SELECT 1 FROM releases WHERE skill = 'd'")).toEqual([]);

  expect(await json('cluster', 'push', '--prune')).toEqual({
    published: ['skills/a', 'skills/c', 'skills/d'],
    removed: ['skills/b'],
  });
  await eventually(server.words).toEqual({ a: 'old', d: 'draft', m: 'm' });
  expect(await query("SELECT 1 FROM audit WHERE action = 'cluster.pushed'")).toHaveLength(1);
  expect(await run(['cluster', 'push', '--prune'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('would empty the cluster'),
  });
  expect(await json('cluster', 'remove', '@market/m@1/')).toEqual({ removed: ['skills/@market/m@1'] });
  expect(await folders()).toEqual(['skills/a', 'skills/c', 'skills/d']);
});

test('damaged content is never served, and unused content is collected', async () => {
  const { open, query, databaseUrl } = await start();
  const first = await open({ ...table('a', 'a'), ...table('b', 'b') }, COMMAND);
  const copy = mirrored(first.dir).find((path) => path.endsWith('skills/a/skill.yaml'));
  writeFileSync(join(first.dir, '.skillyard/cluster/skills', copy), '');
  expect((await open({}, COMMAND, first.dir)).words()).toEqual({ a: 'a', b: 'b' });

  const escaping = Buffer.from('[["../../../../../escaped",1]]\nx');
  const digest = hash('sha256', escaping);
  await query('INSERT INTO blobs VALUES ($1, 0, $2, 0)', [digest, escaping.toString('base64')]);
  await query("INSERT INTO skill_folders VALUES ('skills/x', $1), ('skills/../..', $1)", [digest]);
  await query(
    "UPDATE blobs SET data = 'AAAA' WHERE name = (SELECT digest FROM skill_folders WHERE folder = 'skills/b')",
  );
  const node = await open({});
  expect(node.words()).toEqual({ a: 'a' });
  for (const fault of [
    /skills\/b .*match its digest/,
    /skills\/x .*leaves the skill's folder/,
    /no folder for a skill/,
  ])
    expect(node.logged(fault)).toBe(true);
  expect(readdirSync(node.dir, { recursive: true }).filter((path) => path.includes('escaped'))).toEqual([]);

  const db = await openPostgres(databaseUrl, () => {});
  const pushed = await pushSkills(db, first.dir, first.runtime.settings.limits, { prune: true });
  expect(pushed.published).toEqual(['skills/b']);
  await eventually(node.words).toEqual({ a: 'a', b: 'b' });
  const blobs = new Blobs(db);
  await query('UPDATE blobs SET written_at = 0');
  await blobs.put('on-its-way', Buffer.from('x'));
  await blobs.collect();
  await db.close();
  const names = (await query('SELECT name FROM blobs')).map(({ name }) => name);
  expect([names.length, names.includes(digest), names.includes('on-its-way')]).toEqual([3, false, true]);

  rmSync(join(node.dir, '.skillyard/cluster'), { recursive: true });
  await until(() => existsSync(join(node.dir, '.skillyard/cluster/skills', copy)));
});

test('a package that one node received is released by another, with its secret, and rolled out on all', async () => {
  const { open, databaseUrl, query } = await start();
  const manifest = { version: '1.0.0', required_secrets: ['KEY'] };
  const receiver = await open(says('tool', 'old', manifest), SERVER);
  const author = { id: 'author', roles: ['admin'], door: 'http' };
  await (await receiver.runtime.secrets.ofProject()).set(OPERATOR, 'KEY', 'the-secret-value', 'tool');
  const next = { ...rules('tool', '2.0.0'), ...manifest, version: '2.0.0', rules: undefined, side_effect: false };
  const code = 'module.exports = (_, { secrets }) => secrets.KEY?.length ?? 0;';
  const bytes = await packageOf({ ...next, examples: [{ input: {} }] }, { 'index.js': code });
  const { id } = await (await receiver.runtime.market.open()).upload(author, { purpose: 'A test.' }, [bytes]);

  const reviewer = await open({}, COMMAND);
  const desk = await reviewer.runtime.market.open();
  await eventually(async () => (await desk.get(OPERATOR, id)).status).toBe('in_review');
  const { digest, review, files } = await desk.get(OPERATOR, id);
  expect(files.map(({ change }) => change)).toEqual(['changed', 'changed']);
  const approval = { digest, basis: review.basis, grant_secrets: true, canary_percent: 100, allow_major: true };
  expect(await desk.approve(OPERATOR, id, approval)).toMatchObject({ status: 'released' });
  await eventually(async () => (await receiver.call('tool')).output).toBe('the-secret-value'.length);
  await reviewer.runtime.releases.promote(OPERATOR, 'tool@2.0.0');
  await eventually(() => receiver.runtime.skills.find(OPERATOR, 'tool').version).toBe('2.0.0');
  expect([receiver, reviewer].map(({ dir }) => existsSync(join(dir, 'skills/@market')))).toEqual([false, false]);

  await query('DELETE FROM blobs WHERE name = $1', [id]);
  const db = await openPostgres(databaseUrl, () => {});
  expect(await copyPackages(db, makeProject({ [`market/packages/${id}`]: bytes }))).toBe(1);
  await query('UPDATE blobs SET written_at = 0');
  await new Blobs(db).collect();
  await db.close();
  expect(await desk.offers.download(OPERATOR, 'tool@2.0.0')).toEqual(Buffer.from(bytes));
});

test('a node that joins later installs the same npm versions, though the skill has no lockfile', async () => {
  const { open } = await start();
  await startRegistry([{ name: 'pad', version: '1.0.0' }]);
  const files = {
    ...skill('a', 'module.exports = () => require("pad");'),
    'skills/a/package.json': JSON.stringify({ dependencies: { pad: '^1' } }),
  };
  expect(await (await open(files, COMMAND)).call('a')).toMatchObject({ output: '1.0.0' });
  await startRegistry(['1.0.0', '1.1.0'].map((version) => ({ name: 'pad', version })));
  expect(await (await open({}, COMMAND)).call('a')).toMatchObject({ output: '1.0.0' });
});

test('a release that does not load is taken out of every node again', async () => {
  const { open, folder, folders } = await start();
  const current = rules('tier', '1.0.0', { config_schema: { rate: { type: 'number' } } });
  const settings = { skills: { tier: { config: { rate: 1 } } } };
  const files = { 'skills/tier/skill.yaml': JSON.stringify(current) };
  const [server, other] = [
    await open({}, SERVER, folder({ files, settings })),
    await open({}, {}, folder({ settings })),
  ];
  const desk = await server.runtime.market.open();
  const next = rules('tier', '1.1.0', { config_schema: { rate: { type: 'object', default: {} } } });
  const author = { id: 'author', roles: ['admin'], door: 'http' };
  const { id, digest } = await desk.submitManifest(author, { purpose: 'A test.' }, next);
  await desk.worker.idle();
  const { basis } = (await desk.get(OPERATOR, id)).review;
  await expect(desk.approve(OPERATOR, id, { digest, basis })).rejects.toThrow(/undone.*rate/s);
  expect(await folders()).toEqual(['skills/tier']);
  await eventually(async () => (await other.runtime.skills.list(OPERATOR)).length).toBe(1);
  expect((await other.call('tier')).version).toBe('1.0.0');
});
