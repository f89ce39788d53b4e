import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { startMock } from '../../support/mock-server.js';
import { writeFiles } from '../../support/project.js';
import { OPERATOR } from '../../support/runtime.js';
import { until } from '../../support/until.js';
import { marketProject, packageOf, rules, startMarket } from './support.js';

const refused = (status, text) => ({ status, body: { error: { message: expect.stringContaining(text) } } });

test('a skill is served only once another person has approved it, and a canary gets its share', async () => {
  const { user1, user2, lead, root, call, runtime, dir } = await startMarket(marketProject());
  const manifest = rules('tier', '1.0.0', { examples: [{ input: {}, output: { version: '1.0.0' } }] });
  const first = await user1.checked(await user1.submit(manifest, { owner: 'pricing', latency_goal_ms: 50 }));
  const { id, digest } = first;
  expect(first).toMatchObject({
    status: 'in_review',
    owner: 'pricing',
    report: { ok: true, latency: { goal_ms: 50 } },
  });
  expect(first.review).toBeUndefined();
  expect((await call('tier')).error.code).toBe('SKILL_NOT_FOUND');
  expect(existsSync(join(dir, 'skills'))).toBe(false);

  for (const path of ['', '/package', '/file?path=skill.yaml'])
    expect((await user2.get(`/submissions/${id}${path}`)).status).toBe(404);
  expect((await user2.get('/submissions')).body.items).toEqual([]);
  expect(await user1.approve(id)).toMatchObject(refused(403, 'market.review'));
  expect(await lead.post(`/submissions/${id}/withdraw`)).toMatchObject(refused(403, 'Only its submitter'));
  expect(await lead.approve(id, { digest: `sha256:${'0'.repeat(64)}` })).toMatchObject(refused(403, 'digest'));
  expect(await lead.approve(id, { canary_percent: 10 })).toMatchObject(refused(400, 'every call'));
  expect((await lead.show(id)).review).toMatchObject({ roles: { added: ['author', 'lead'] }, warnings: [] });

  const both = await Promise.all([lead.approve(id), root.approve(id)]);
  expect(both.filter(({ status }) => status === 200)).toMatchObject([{ body: { status: 'released' } }]);
  expect((await call('tier')).output).toEqual({ version: '1.0.0' });
  expect(await user1.submit(rules('tier', '1.0.0'))).toMatchObject(refused(400, 'never changes'));
  expect(await lead.post(`/submissions/${id}/reject`, { reason: 'Late.' })).toMatchObject(refused(400, 'released'));

  const next = await lead.checked(await lead.submit(rules('tier', '1.1.0', { tags: ['sales'], group: 'other' })));
  const rival = await user1.checked(await user1.submit(rules('tier', '1.1.0')));
  const stale = await user1.checked(await user1.submit(rules('tier', '2.0.0')));
  const { basis } = (await lead.show(stale.id)).review;
  expect(next.review.roles).toMatchObject({ added: ['sales'], removed: ['author'], kept: ['lead'] });
  expect(next.review.warnings).toContainEqual(expect.stringContaining('was submitted by user1'));
  expect(await lead.approve(next.id)).toMatchObject(refused(403, 'someone else'));
  expect(await root.approve(next.id, { canary_percent: 0 })).toMatchObject(refused(400, 'above 0'));

  // The same sessions call all through the release, and only those that end on the canary may ever meet it.
  const onCanary = async () => {
    const results = await Promise.all(Array.from({ length: 200 }, (_, n) => call('tier', {}, { sessionId: `s${n}` })));
    expect(results.every(({ ok }) => ok)).toBe(true);
    return results.flatMap(({ version }, n) => (version === '1.1.0' ? [n] : []));
  };
  const met = new Set();
  let answer;
  void root.approve(next.id, { canary_percent: 10 }).then((given) => (answer = given));
  await until(async () => (await onCanary()).forEach((n) => met.add(n)) ?? answer);
  expect(answer.body).toMatchObject({ status: 'released', canary_percent: 10 });
  const share = await onCanary();
  expect(share).toEqual(expect.arrayContaining([...met]));
  expect(share.length).toBeGreaterThan(5);
  expect(share.length).toBeLessThan(40);
  expect((await user1.get('/releases/tier')).body).toMatchObject({ version: '1.0.0', digest });
  expect((await user1.get('/releases')).body.items).toHaveLength(1);
  expect((await lead.get('/releases')).status).toBe(403);

  expect(await lead.approve(rival.id)).toMatchObject(refused(403, 'never changes'));
  expect(await lead.approve(stale.id, { basis })).toMatchObject(refused(403, 'has changed'));
  expect(await lead.approve(stale.id, { canary_percent: 5 })).toMatchObject(refused(400, 'allow_major'));
  await lead.post(`/submissions/${rival.id}/reject`, { reason: 'Taken.' });
  expect(await user1.show(rival.id)).toMatchObject({ status: 'rejected', reason: 'Taken.', decided_by: 'lead' });
  expect((await user1.post(`/submissions/${stale.id}/withdraw`)).body.status).toBe('withdrawn');
  expect(await lead.approve(stale.id)).toMatchObject(refused(400, 'withdrawn'));
  const page = (await lead.get('/submissions?limit=3')).body;
  expect((await lead.get(`/submissions?cursor=${page.next_cursor}`)).body.items).toMatchObject([{ id }]);

  await runtime.releases.disable(OPERATOR, 'tier@1.0.0');
  expect((await user1.get('/releases/tier/package')).status).toBe(404);
  const actions = (await runtime.access.audit.list(OPERATOR, {})).items.map(({ action }) => action);
  const verbs = ['submitted', 'checked', 'approved', 'released', 'rejected', 'withdrawn', 'refused'];
  expect(actions).toEqual(expect.arrayContaining(verbs.map((verb) => `market.${verb}`)));
});

test('tests get no secret, skill or network of the project, and a takeover is shown and needs a grant', async () => {
  let requests = 0;
  const service = await startMock((_, response) => response.end(String(++requests)));
  const own = {
    id: 'crm',
    description: 'Reads the CRM.',
    owner: 'it',
    side_effect: false,
    required_secrets: ['CRM_KEY'],
  };
  const earlier = 'module.exports = () => 1;\n';
  const dir = marketProject(
    {},
    {
      'skills/crm/skill.yaml': stringify({ ...own, version: '1.0.0' }),
      'skills/crm/index.js': earlier,
      'skills/crm/notes.txt': 'private',
      'skills/payroll/skill.yaml': stringify(rules('payroll', '1.0.0', { group: 'hr' })),
    },
    { sandbox: 'weak' },
  );
  vi.stubEnv('SKILLYARD_KEY', Buffer.alloc(32, 7).toString('base64'));
  onTestFinished(() => vi.unstubAllEnvs());
  const { user1, lead, root, call, runtime } = await startMarket(dir);
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'CRM_KEY', 'the-real-key-of-25-letter', 'crm');
  const { kid } = (await runtime.access.publicKeys()).keys[0];
  const code = `module.exports = async ({ mode }, { secrets, invoke, token }) => {
  if (mode === 'fetch') return (await fetch('${service.url}')).text();
  if (mode !== 'look') return mode ? invoke('payroll', {}) : secrets.CRM_KEY.length;
  const { code } = await require('node:fs/promises').readFile(${JSON.stringify(join(dir, 'skillyard.yaml'))}).catch((error) => error);
  const header = Buffer.from((await token('crm')).split('.')[0], 'base64url');
  return { kernel: ['EACCES', 'EPERM'].includes(code), project_key: header.includes('${kid}') };
};\n`;
  const wider = {
    ...own,
    version: '1.1.0',
    network_policy: { allowed_hosts: [service.host] },
    dependencies: ['payroll'],
  };
  const submit = async (examples) =>
    user1.checked(
      await user1.upload(await packageOf({ ...wider, examples }, { 'index.js': code, 'a.bin': Buffer.of(0, 255) })),
    );

  const failing = await submit([{ input: { mode: 'fetch' } }, { input: { mode: 'invoke' } }]);
  expect(failing).toMatchObject({ status: 'failed', report: { ok: false, failed: 2 } });
  expect(failing.report.cases[1].message).toContain('under "dependencies"');
  expect(requests).toBe(0);
  expect(await root.approve(failing.id)).toMatchObject(refused(400, 'failed'));

  const canned = { input: { mode: 'invoke' }, dependencies: [{ skill: 'payroll', output: 7 }], output: 7 };
  const look = { input: { mode: 'look' }, output: { kernel: true, project_key: false } };
  const { id, report } = await submit([{ input: {}, output: 'test-secret-CRM_KEY'.length }, canned, look]);
  expect(report.cases.filter(({ ok }) => !ok).map(({ message }) => message)).toEqual([]);
  expect(report).toMatchObject({ ok: true, coverage: { covered: expect.any(Number) } });
  const { review, files, may } = await lead.show(id);
  expect(review.permissions).toContainEqual({ name: 'hosts', added: [service.host], removed: [], kept: [] });
  expect(review.secrets).toEqual([{ name: 'CRM_KEY', granted_now: true, has_value: true }]);
  expect(review.warnings.join('\n')).toMatch(/takes over the id "crm" from skills\/crm[^]*CRM_KEY[^]*not text.*a\.bin/);
  expect(files.map(({ change }) => change)).toEqual(['added', 'changed', 'removed', 'changed']);
  expect((await lead.get(`/submissions/${id}/file?path=index.js`)).body).toMatchObject({
    text: code,
    earlier_text: earlier,
    diff: expect.stringContaining(`-${earlier}+module`),
  });
  expect((await user1.get(`/submissions/${id}/file?path=notes.txt`)).status).toBe(404);
  expect(may.approve).toBe(false);
  expect(await lead.approve(id, { grant_secrets: true })).toMatchObject(refused(403, 'admin'));
  expect(await root.approve(id)).toMatchObject(refused(400, 'grant_secrets'));
  expect((await call('crm')).output).toBe(1);
  expect((await root.approve(id, { grant_secrets: true })).status).toBe(200);
  expect((await call('crm')).output).toBe(25);

  const hidden = await user1.checked(await user1.submit(rules('payroll', '1.0.1')));
  expect((await lead.show(hidden.id)).review).toBeUndefined();
  expect((await lead.get(`/submissions/${hidden.id}/file?path=skill.yaml`)).body.earlier_text).toBeUndefined();
  expect(await lead.approve(hidden.id)).toMatchObject(refused(403, 'who may call'));

  writeFiles(dir, { [`.skillyard/market/packages/${hidden.id}`]: await packageOf(rules('payroll', '6.6.6')) });
  const swapped = await root.post(`/submissions/${hidden.id}/approve`, { digest: hidden.digest, basis: 'any' });
  expect(swapped).toMatchObject(refused(400, 'not the one that was submitted'));
});

test('bad and excess submissions are refused, and endless tests are stopped', async () => {
  const { user1, user2 } = await startMarket(
    marketProject({ max_bytes: 50_000, max_open: 2, max_per_day: 3, check_ms: 1500 }),
  );
  const code = { id: 'x', description: 'Does x.', owner: 'me' };
  const index = { 'index.js': 'module.exports = () => { for (;;); };' };
  const upload = async (others) => user1.upload(await packageOf(code, { ...index, ...others }));
  const cases = [
    [() => user1.upload('plain text'), 400, 'not a Skillyard package'],
    [() => user1.upload(Buffer.alloc(50_001)), 413, 'market.max_bytes'],
    [() => user1.upload(ReadableStream.from([Buffer.alloc(50_001)])), 413, 'market.max_bytes'],
    [() => upload({ 'big.txt': 'a'.repeat(50_001) }), 413, 'market.max_bytes'],
    [() => upload({ 'inner/skill.yaml': stringify(rules('inner', '1.0.0')) }), 400, 'second skill'],
    [() => upload({ 'package.json': '{"dependencies":{"ms":"2"}}' }), 400, 'skillyard pack'],
    [() => upload({ 'key.txt': `AKIA${'A'.repeat(16)}` }), 400, 'credentials'],
    [() => upload({ 'index.js ': '' }), 400, 'space'],
    [() => user1.submit(code), 400, '"rules"'],
    [() => user1.submit([]), 400, 'an object'],
    [() => user1.submit('id: [x'), 400, 'skill.yaml:1'],
    [() => user1.submit(rules('x', '1.0.0'), { purpose: ' ' }), 400, 'purpose'],
    [() => user1.submit(rules('x', '1.0.0', { owner: undefined })), 400, '--owner'],
    [() => user1.submit(rules('x', '1.0.0'), { latency_goal_ms: 0 }), 400, 'latency_goal_ms'],
  ];
  for (const [send, status, text] of cases) expect.soft(await send()).toMatchObject(refused(status, text));
  expect((await user1.get('/submissions')).body.items).toEqual([]);

  const endless = await user1.checked(
    await user1.upload(await packageOf({ ...code, examples: [{ input: {} }] }, index)),
  );
  expect(endless.report.problems[0].message).toContain('market.check_ms');

  const typed = `\ufeff${stringify(rules('x', '1.0.0')).replaceAll('\n', '\r\n')}`;
  const burst = await Promise.all([1, 2, 3, 4].map(() => user2.submit(typed)));
  expect(burst.map(({ status }) => status).sort((a, b) => a - b)).toEqual([202, 202, 429, 429]);
  for (const { body } of burst) if (body.id) await user2.post(`/submissions/${body.id}/withdraw`);
  expect((await user2.submit(typed)).status).toBe(202);
  expect(await user2.submit(typed)).toMatchObject(refused(429, 'max_per_day'));
});

test('a review compares the schemas that are in the code', async () => {
  const code = (required) =>
    `export default { description: 'Counts.', inputSchema: { type: 'object', properties: { n: { type: 'integer' } }, required: ${required} }, execute: () => 1 };`;
  const manifest = { id: 'count', owner: 'tools', group: 'tools', examples: [{ input: { n: 1 }, output: 1 }] };
  const current = {
    'skills/count/skill.yaml': JSON.stringify({ ...manifest, version: '1.0.0' }),
    'skills/count/index.js': code('[]'),
  };
  const { user1, lead } = await startMarket(marketProject({}, current));
  const upload = await packageOf({ ...manifest, version: '1.1.0' }, { 'index.js': code("['n']") });
  const { id, status } = await user1.checked(await user1.upload(upload));
  expect(status).toBe('in_review');
  const { description, review } = await lead.show(id);
  expect(description).toBe('Counts.');
  expect(review.warnings.join()).toMatch(/A breaking change: .*required/);
});
