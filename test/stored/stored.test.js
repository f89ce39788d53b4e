// What a release stored opens whole. Never write an archive again to make this pass: add a migration.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { extract } from 'tar';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { lendProof, makeProject, ROOT } from '../support/project.js';
import { drive } from './driver.js';
import { FILE_BYTES, LISTINGS } from './project.js';

const HERE = join(ROOT, 'test/stored');
const HALF_AN_HOUR = 30 * 60_000;
const TENANTS = { plain: undefined, tenanted: 'north' };

function unpack(archive, folder) {
  extract({ file: join(HERE, archive), cwd: folder, sync: true });
  const record = JSON.parse(readFileSync(join(folder, 'record.json'), 'utf8'));
  const dir = join(folder, 'project');
  lendProof(dir);
  const time = new Date(Date.parse(record.writtenAt) + HALF_AN_HOUR).toISOString();
  return { record, dir, ...drive(ROOT, dir, time) };
}

const reversed = (...values) => values.map((value) => value.split('').reverse().join(''));

describe.each(readdirSync(HERE).filter((name) => name.endsWith('.tgz')))('what is stored in %s', (archive) => {
  const listings = {};
  let folder, record, week, server, admin;

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'skillyard-test-'));
    const project = unpack(archive, folder);
    record = project.record;
    // Read before a server begins the queued work.
    for (const command of LISTINGS) listings[command] = await project.json(...command.split(' '));
    [{ week }] = await project.json('health', 'charge');
    server = await project.serve();
    admin = server.as(record.tokens.admin);
  }, 120_000);

  afterAll(async () => {
    await server?.stop();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });

  test.each(LISTINGS)('"%s" lists all that it did', (command) => {
    expect(listings[command]).toMatchObject(record.listings[command]);
  });

  test('the figures of health are kept', () => {
    expect(week.calls).toBeGreaterThan(0);
    expect(week).toMatchObject(record.week);
  });

  describe.each(Object.keys(TENANTS))('the %s user', (name) => {
    const caller = { by: name, ...(TENANTS[name] && { tenant: TENANTS[name] }) };
    let user, other, own;

    beforeAll(() => {
      user = server.as(record.tokens[name]);
      other = server.as(record.tokens[name === 'plain' ? 'tenanted' : 'plain']);
      own = record.users[name];
    });

    test('is known by its token', async () => {
      const { id, roles, tenant } = await user.get('/v1/caller');
      expect({ id, roles, tenant }).toEqual({ id: name, roles: ['staff'], tenant: TENANTS[name] });
    });

    test('gets the first result for a used key, and a conflict for other input', async () => {
      const { call_id, output } = own.keyed;
      const repeat = (cents) => user.call('charge', { cents }, { key: 'charge-1' });
      expect(await repeat(100)).toMatchObject({ replayed: true, call_id, output });
      expect(await repeat(101)).toMatchObject({ error: { code: 'IDEMPOTENCY_CONFLICT' } });
    });

    test('alone reads its async result and its file', async () => {
      const [call, file] = [`/v1/calls/${own.finished.call_id}`, `/v1/files/${own.file.ref}`];
      expect(await user.get(call)).toMatchObject(own.finished);
      expect(Buffer.from(await (await user.send(file)).arrayBuffer())).toEqual(FILE_BYTES);
      expect([(await other.send(call)).status, (await other.send(file)).status]).toEqual([404, 404]);
    });

    test('has its own secret, and that of its session', async () => {
      const reveal = async (options) => (await user.call('reveal', {}, options)).output;
      expect(await reveal()).toEqual(reversed('of-the-project', `of-user-${name}`));
      expect(await reveal({ session_id: 'talk' })).toEqual(reversed('of-the-project', `of-session-${name}`));
    });

    test('has its waiting call run once that is approved', async () => {
      await admin.post(`/v1/calls/${own.waiting}/approve`);
      const { result } = await user.ended(own.waiting);
      expect(result).toMatchObject({ ok: true, output: { cents: 50, ...caller } });
    });

    test('meets its unknown outcome until that is settled', async () => {
      const repeat = () => user.call('crash', { cents: 60 }, { key: 'crash-1' });
      expect(await repeat()).toMatchObject({ call_id: own.unknown, error: { code: 'OUTCOME_UNKNOWN' } });
      await admin.post(`/v1/calls/${own.unknown}/settle`, { outcome: 'succeeded', output: 'paid' });
      expect(await repeat()).toMatchObject({ replayed: true, output: 'paid' });
    });

    test('has its paused workflow go on, with no step repeated', async () => {
      const steps = record.listings['calls --limit 1000'].filter(({ parent_id }) => parent_id === own.paused);
      const idOf = (id) => steps.find(({ skill }) => skill === id).call_id;
      await admin.post(`/v1/calls/${idOf('refund')}/approve`);
      expect((await user.ended(own.paused)).result).toMatchObject({
        ok: true,
        output: { charged: { receipt: idOf('charge') }, refunded: { cents: 300, ...caller } },
      });
    });
  });

  test('a revoked token stays revoked', async () => {
    expect((await server.as(record.tokens.revoked).send('/v1/caller')).status).toBe(401);
  });

  test('the secrets of the project and of a skill are still granted', async () => {
    expect((await admin.call('reveal', {})).output).toEqual(reversed('of-the-project', 'of-the-skill'));
  });

  test('each session stays on its side of the canary, and a disabled skill stays off', async () => {
    const sessions = {};
    for (const id of Object.keys(record.sessions))
      sessions[id] = (await admin.call('rates', {}, { session_id: id })).version;
    expect(sessions).toEqual(record.sessions);
    expect((await admin.call('retired', {})).error.message).toContain('Use rates');
  });

  test('the queued call, the waiting event and the missed schedule run', async () => {
    expect((await admin.ended(record.queued)).result).toMatchObject({ ok: true, output: { cents: 9 } });
    for (const skill of ['mail', 'daily']) {
      const succeeded = ({ items }) => items.filter(({ ok }) => ok);
      const page = await admin.poll(`/v1/calls?skill=${skill}`, (answer) => succeeded(answer).length > 0);
      expect(succeeded(page)).toMatchObject([{ caller: 'trigger' }]);
    }
  });

  test('the submission can be released', async () => {
    const path = `/v1/market/submissions/${record.submission}`;
    const { digest, review } = await admin.get(path);
    expect(await admin.post(`${path}/approve`, { digest, basis: review.basis })).toMatchObject({ status: 'released' });
    expect(await admin.call('offered', {})).toMatchObject({ output: { version: '1.0.0' } });
  });

  test('the lockfile restores the signed package, and stays as it is', async () => {
    const { dir, cli, json } = unpack(archive, makeProject());
    const lockfile = () => readFileSync(join(dir, 'skillyard-lock.json'), 'utf8');
    const before = lockfile();
    expect(before).toContain(record.signer);
    rmSync(join(dir, 'skills/greet'), { recursive: true });
    await cli('install');
    expect(await json('run', 'greet', '--name', 'World')).toMatchObject({ version: '1.2.0', output: 'Hello, World' });
    expect(lockfile()).toBe(before);
  });
});
