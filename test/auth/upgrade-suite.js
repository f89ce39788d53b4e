// What format 14 stored under an id alone, on either database.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { digestInput } from '../../src/pipeline/journal/digest-input.js';
import { MIGRATIONS } from '../../src/store/migrate.js';
import { runCli } from '../support/cli.js';
import { ECHO, skill } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { openYard } from '../support/yard.js';

const INPUT = { cents: 5 };
const quote = (value) => (value === null ? 'NULL' : `'${String(value).replaceAll("'", "''")}'`);
const insert = (table, row) =>
  `INSERT INTO ${table} (${Object.keys(row).join()}) VALUES (${Object.values(row).map(quote).join()})`;

function oldDatabase() {
  const now = Date.now();
  const token = (caller, tenant) => {
    const id = `${caller}-${tenant}`;
    return insert('tokens', { id, digest: id, caller, roles: '[]', tenant, created_at: now });
  };
  const call = (id, caller, door, more) =>
    insert('calls', {
      id,
      trace_id: id,
      skill: 'pay',
      caller,
      door,
      started_at: now,
      status: 'done',
      binding: 1,
      idempotency_key: id,
      sent_digest: digestInput(INPUT),
      input_digest: digestInput(INPUT),
      keep_until: now + 3_600_000,
      result: JSON.stringify({ ok: true, output: `old ${id}` }),
      ...more,
    });
  const job = (id, tenant) => ({ job: JSON.stringify({ caller: { id, tenant } }), job_rank: now });
  const file = (owner) =>
    insert('files', { id: owner, owner, name: 'old.txt', type: 'text/plain', size: 0, charge: 0, expires_at: now * 2 });
  return [
    'CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)',
    ...MIGRATIONS.slice(0, 14).flatMap((statements, index) => [
      ...statements,
      insert('migrations', { version: index + 1 }),
    ]),
    token('one', 'a'),
    token('two', 'a'),
    token('two', 'b'),
    token('plain', null),
    token('mixed', 'a'),
    ...['one', 'two', 'plain'].map((id) => call(`key-${id}`, id, 'http')),
    ...['mixed', 'untold'].map((id) => call(`key-${id}`, id, 'library')),
    call('key-anonymous', 'anonymous', 'http'),
    call('run', 'two', 'http', job('two', 'b')),
    call('step', 'two', 'http', { parent_id: 'run' }),
    call('inner-step', 'two', 'http', { parent_id: 'step' }),
    ...['one', 'two', 'plain', 'mixed', 'untold'].map(file),
  ];
}

/** `projectWith(files, statements)` gives a project whose database the statements have made. */
export function upgradeSuite(projectWith) {
  test('old rows go to the tenant that is known, and else wait for the operator', async () => {
    const dir = await projectWith(skill('pay', ECHO), oldDatabase());
    const { yard } = await openYard(dir);
    const cli = async (...args) => JSON.parse((await runCli(dir, [...args, '--json'])).stdout);
    const repeat = async (id, tenant, idempotencyKey = `key-${id}`) => {
      const result = await yard.call('pay', INPUT, { as: { id, tenant }, idempotencyKey });
      return result.ok ? result.output : result.error.details.cause;
    };

    expect(await repeat('one', 'a')).toBe('old key-one');
    expect(await repeat('one', 'b')).toBe('tenant_unknown');
    expect(await repeat('plain')).toBe('old key-plain');
    expect(await repeat('untold')).toBe('old key-untold');
    for (const key of ['run', 'step', 'inner-step']) {
      expect(await repeat('two', 'b', key)).toBe(`old ${key}`);
      expect(await repeat('two', 'a', key)).toEqual(INPUT);
    }
    for (const [id, tenant] of [['two', 'a'], ['two', 'b'], ['two'], ['mixed', 'a'], ['untold', 'a']])
      expect(await repeat(id, tenant)).toBe('tenant_unknown');

    expect((await cli('assign')).map(({ id, withheld, files }) => [id, withheld, files])).toEqual([
      ['anonymous', false, 0],
      ['mixed', true, 1],
      ['one', false, 1],
      ['plain', false, 1],
      ['two', true, 1],
      ['untold', false, 1],
    ]);
    await yard.call('pay', INPUT, { as: 'untold', idempotencyKey: 'since' });
    await cli('assign', 'two', 'untold', '--tenant', 'a');
    expect(await repeat('two', 'a')).toBe('old key-two');
    expect(await repeat('two', 'b')).toEqual(INPUT);
    expect(await repeat('untold', 'a')).toBe('old key-untold');
    await cli('assign', 'one', '--tenant', 'b');
    expect(await repeat('one', 'b')).toBe('old key-one');
    expect(await repeat('one', 'a')).toEqual(INPUT);
    expect((await cli('assign')).map(({ id }) => id)).toEqual(['anonymous', 'mixed', 'plain']);

    const tenantsOf = async (query) => new Set((await yard.calls.list(query)).items.map(({ tenant }) => tenant));
    expect(await tenantsOf({ caller: 'untold' })).toEqual(new Set([undefined, 'a']));
    expect(await tenantsOf({ caller: 'two', tenant: 'b' })).toEqual(new Set(['b']));
  });

  test('tokens tell no tenant where JWTs are accepted, and an old anonymous key is replayed to nobody', async () => {
    const oidc = 'access: { oidc: { issuer: "https://id.example", audience: a, tenant_claim: org } }\n';
    const dir = await projectWith(skill('pay', ECHO), oldDatabase());
    appendFileSync(join(dir, 'skillyard.yaml'), oidc);
    const { runtime, call } = await openProject(dir, { anonymous: true });
    const repeat = async (caller) =>
      (await call('pay', INPUT, { caller, idempotencyKey: `key-${caller.id}` })).error?.details.cause;
    for (const [id, tenant] of [['one', 'a'], ['one', 'b'], ['plain'], ['plain', 'b']])
      expect(await repeat({ ...OPERATOR, id, tenant })).toBe('tenant_unknown');
    expect(await repeat(runtime.access.authenticate(undefined, 'http'))).toBe('tenant_unknown');
    const withheld = (await runtime.access.assignments.list(OPERATOR)).filter((each) => each.withheld);
    expect(withheld.map(({ id, files }) => `${id} ${files}`)).toEqual(['mixed 1', 'one 1', 'plain 1', 'two 1']);
  });
}
