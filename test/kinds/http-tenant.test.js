import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { testSkillFolder } from '../../src/authoring/testing/test-skill.js';
import { openRuntime } from '../../src/runtime/open-runtime.js';
import { makeProject } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';
import { startRecorder } from './http-recorder.js';

const NEEDING = [
  { query: { t: '${caller.tenant}' } },
  { headers: { 'x-t': 'org ${caller.tenant}' } },
  { cookies: { t: '${$.caller.tenant}' } },
  { json: { filter: [{ t: '${input.t || caller.tenant}' }] } },
  { json: '${caller}' },
  { json: '${{t: caller.tenant}}' },
  { form: { a: "${caller.tenant || 'all'}", t: '${upper(caller.tenant)}' } },
];
const PROVIDING = [
  [{ query: { t: '${caller.tenant || `null`}' } }, '/'],
  [{ query: { t: "${not_null(caller.tenant, 'public')}" } }, '/?t=public'],
  [{ query: { t: "${caller.tenant ? upper(caller.tenant) : 'none'}" } }, '/?t=none'],
  [
    { query: { id: '${caller.id}', t: '${input.caller.tenant}', u: '${input.rows[*].caller.tenant}' } },
    '/?id=operator',
  ],
];

const httpSkill = (id, host, http, more) => ({
  [`skills/${id}/skill.yaml`]: stringify({
    id,
    description: id,
    network_policy: { allowed_hosts: [host] },
    http,
    ...more,
  }),
});

test('a request that names the tenant is not sent for a caller without one, unless it provides for that', async () => {
  const { host, url, seen } = await startRecorder();
  const post = (id, http) => httpSkill(id, host, { method: 'POST', url, ...http });
  const { call } = await startProject(
    ...NEEDING.map((http, at) => post(`needs${at}`, http)),
    ...PROVIDING.map(([http], at) => post(`provides${at}`, http)),
  );
  for (const at of NEEDING.keys())
    expect((await call(`needs${at}`)).error, `${at}`).toMatchObject({
      code: 'FORBIDDEN',
      details: { cause: 'no_tenant' },
    });
  expect(seen).toEqual([]);
  for (const [at, [, path]] of PROVIDING.entries()) {
    expect((await call(`provides${at}`)).error).toBeUndefined();
    expect(seen.at(-1).url).toBe(path);
  }
  await call('needs0', {}, { caller: { ...OPERATOR, tenant: 'north' } });
  expect(seen.at(-1).url).toBe('/?t=north');
});

test('the examples of such a skill run as a tenant', async () => {
  const url = 'https://api.example.com/test-tenant';
  const examples = [{ input: {}, http: [{ url, json: { n: 1 } }], output: { n: 1 } }];
  const http = { method: 'GET', url: 'https://api.example.com/${caller.tenant}' };
  const dir = makeProject(httpSkill('own', 'api.example.com', http, { examples }));
  const report = await testSkillFolder({ skillDir: join(dir, 'skills/own'), openRuntime });
  expect(report).toMatchObject({ problems: [], ok: true });
  expect(report.cases[0]).toMatchObject({ kind: 'example', ok: true });
});
