// Many callers use one project through every door, in a seeded order. No marker that one sends may reach another.
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { startFeishuWebhook } from '../extensions/chat/feishu-driver.js';
import { runCli, startServer } from '../support/cli.js';
import { makeProject, skill } from '../support/project.js';
import { seededRandom } from '../support/random.js';
import { until } from '../support/until.js';
import { openYard, startYard } from '../support/yard.js';
import { connect, INITIALIZE, LEGACY, MODERN, post, toolCall } from '../transports/mcp/fixtures.js';

const USERS = { ann: { id: '42', tenant: 'a' }, bob: { id: '42', tenant: 'b' }, cyd: { id: '7', tenant: 'a' } };
const MARKER = /mark-([a-z]+)-\w+/g;

/** Gives back all that earlier calls left where it can look, and leaves its own text there. */
const KEEP = `const fs = require('node:fs');
  const scratch = () => require('node:path').join(require('node:os').tmpdir(), 'out.txt');
  let variable = '';
  module.exports = async ({ text }, { cache }) => {
    const found = { cached: (await cache.get('last')) ?? '' };
    found.variable = variable;
    found.scratch = fs.existsSync(scratch()) ? fs.readFileSync(scratch(), 'utf8') : '';
    fs.writeFileSync(scratch(), (variable = text));
    await cache.set('last', text);
    if (text.endsWith('fail')) throw Object.assign(new Error(JSON.stringify(found)), { code: 'INVALID_INPUT' });
    return { text, ...found };
  };`;
const TEXT = { input_schema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] } };

const FILES = {
  ...skill('keep', KEEP, { ...TEXT, filesystem: { scratch: true } }),
  ...skill('nest', `module.exports = (input, { invoke }) => invoke('keep', input);`, {
    ...TEXT,
    dependencies: ['keep'],
  }),
  ...skill(
    'peek',
    `module.exports = ({ text }, { files }) => files.describe(text).catch(({ code }) => ({ code }));`,
    TEXT,
  ),
  // Reversed, so that masking hides no leak.
  ...skill('reveal', `module.exports = (_, { secrets }) => ({ own: [...secrets.OWN].reverse().join('') });`, {
    ...TEXT,
    required_secrets: ['OWN'],
  }),
  'cli-config.yaml': stringify({
    commands: ['keep', 'nest', 'peek', 'reveal'].map((id) => ({ name: id, skill_id: id, args: ['text'] })),
  }),
};

async function openDoors() {
  const chat = await startFeishuWebhook();
  onTestFinished(() => chat.close());
  const users = Object.fromEntries(
    Object.entries(USERS).map(([name, { id, tenant }]) => [name, { user: id, tenant, roles: ['member'] }]),
  );
  const settings = { roles: { member: { allow: ['*'] } }, chat: { feishu: { ...chat.settings, users } } };
  const dir = makeProject(FILES, { 'skillyard.yaml': stringify(settings, { aliasDuplicateObjects: false }) });
  const { url, request } = await startServer(dir, ['--anonymous']);
  const [{ yard }, stdio] = await Promise.all([openYard(dir), connect(dir, 'stdio', LEGACY), chat.attach(url)]);
  expect((await request('POST', '/v1/secrets/OWN/grant', { skill: 'reveal' })).status).toBe(200);

  const sender =
    (headers) =>
    async (method, path, body, more = {}) => {
      const all = { 'content-type': 'application/json', ...headers, ...more };
      return (await fetch(url + path, { method, headers: all, body: body && JSON.stringify(body) })).json();
    };
  const http = (headers, more) => (id, text, key) =>
    sender(headers)('POST', `/v1/skills/${id}/call`, { input: { text }, ...more }, key && { 'idempotency-key': key });
  const mcp = (era, headers, meta) => async (id, text, key) => {
    const message = toolCall(1, id, { text }, era);
    message.params._meta = { ...message.params._meta, ...meta, 'skillyard/idempotency-key': key };
    return (await post(url, message, { authorization: undefined, ...headers })).messages;
  };

  const user = async ([name, as]) => {
    const made = await runCli(dir, ['token', 'create', '--user', as.id, '--tenant', as.tenant, '--role', 'member']);
    const headers = { authorization: `Bearer ${made.stdout.trim()}` };
    const doors = {
      library: (id, text, idempotencyKey) => yard.call(id, { text }, { as, idempotencyKey }),
      http: http(headers),
      legacy: mcp(LEGACY, headers),
      modern: mcp(MODERN, headers),
      async chat(id, text) {
        const message = chat.compose({ user: name, text: `${id} ${text}` });
        await chat.send(message);
        const answers = () => chat.replies(message).filter((reply) => !/status [\da-f]{32}/.test(reply.text));
        await until(() => answers().length > 0);
        return answers().map((reply) => reply.text);
      },
    };
    return { name, as, doors, send: sender(headers) };
  };
  const visitor = (name) => ({
    name,
    doors: { http: http({}, { session_id: name }), modern: mcp(MODERN, {}, { 'skillyard/session-id': name }) },
  });
  const client = async (name) => {
    const { headers } = await post(url, INITIALIZE, { authorization: undefined });
    return { name, doors: { legacy: mcp(LEGACY, { 'mcp-session-id': headers.get('mcp-session-id') }) } };
  };
  const local = (name, text, key) =>
    stdio.callTool({ name, arguments: { text }, _meta: { 'skillyard/idempotency-key': key } });
  const cli = (id, text, key) => runCli(dir, ['run', id, '--text', text, ...(key ? ['--idempotency-key', key] : [])]);
  const known = await Promise.all(Object.entries(USERS).map(user));
  const others = [visitor('dee'), visitor('eli'), await client('fay'), await client('gus')];
  others.push({ name: 'local', doors: { stdio: local } }, { name: 'operator', doors: { cli } });
  return { yard, known, callers: [...known, ...others] };
}

/** Fails on another's marker. Gives the answer as text. */
function seenBy({ name }, answer, what) {
  const text = JSON.stringify(answer);
  const foreign = [...text.matchAll(MARKER)].filter(([, sender]) => sender !== name).map(([marker]) => marker);
  expect(foreign, `${name}, ${what}: ${text}`).toEqual([]);
  return text;
}

test('no marker that one caller sends reaches another, through any door', { timeout: 300_000 }, async () => {
  const { yard, known, callers } = await openDoors();
  const random = seededRandom('separation');
  const shuffled = (items) =>
    items
      .map((item) => [random(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  const waysOf = (some) =>
    shuffled(some.flatMap((caller) => Object.entries(caller.doors).map(([door, call]) => ({ caller, door, call }))));

  // Each finds what it left itself, so a skill that kept nothing would fail here. A cache lasts as long as its process.
  const last = new Map();
  for (const [turn, { caller, door, call }] of [...waysOf(callers), ...waysOf(callers)].entries()) {
    const marker = `mark-${caller.name}-${turn}${random() < 0.2 ? 'fail' : 'x'}`;
    const answer = seenBy(caller, await call(random() < 0.3 ? 'nest' : 'keep', marker), door);
    const place = `${caller.name} ${door === 'library'}`;
    expect(answer, door).toContain(last.get(place) ?? 'cached');
    if (door !== 'cli') last.set(place, marker);
  }

  // All use the same two keys, one of them with the same input. Chat has no keys.
  for (const { caller, door, call } of waysOf(callers).filter((way) => way.door !== 'chat')) {
    const marker = `mark-${caller.name}-ordered`;
    expect(seenBy(caller, await call('keep', marker, 'order-0'), door)).toContain(marker);
    expect(seenBy(caller, await call('keep', 'the same', 'order-1'), door)).toContain('the same');
  }

  const refs = new Map();
  for (const caller of known) {
    const marker = `mark-${caller.name}-kept`;
    refs.set(caller, (await yard.files.store(marker, { name: marker, as: caller.as })).ref);
    await caller.send('POST', '/v1/me/secrets/OWN', { value: marker.split('').reverse().join('') });
  }
  for (const { caller, door, call } of waysOf(callers)) {
    const own = `mark-${caller.name}-kept`;
    expect(seenBy(caller, await call('reveal', 'it'), door).includes(own), door).toBe(refs.has(caller));
    for (const [owner, ref] of refs)
      expect(seenBy(caller, await call('peek', ref), door).includes(own), door).toBe(owner === caller);
  }

  for (const owner of known) {
    const { call_id } = await owner.doors.http('keep', `mark-${owner.name}-looked`, 'order-2');
    for (const caller of known) {
      const isOwn = caller === owner;
      for (const [method, path] of [
        ['GET', `/v1/calls/${call_id}`],
        ['POST', `/v1/calls/${call_id}/cancel`],
      ])
        expect(seenBy(caller, await caller.send(method, path), path)).toContain(isOwn ? '-looked' : 'NOT_FOUND');
      expect((await caller.send('GET', `/v1/calls/${call_id}/tree`)).error?.code).toBe(isOwn ? undefined : 'NOT_FOUND');
      const { items } = await caller.send('GET', `/v1/calls?caller=${owner.as.id}&tenant=${owner.as.tenant}`);
      expect(items.length > 0).toBe(isOwn);
    }
    const { items } = await owner.send('GET', '/v1/calls?limit=1000');
    expect(new Set(items.map(({ caller, tenant }) => `${caller} ${tenant}`))).toEqual(
      new Set([`${owner.as.id} ${owner.as.tenant}`]),
    );
  }
});

test('no id or tenant can pass for another pair, and an empty tenant is none', async () => {
  const { yard } = await startYard(FILES);
  const keep = (as, text) => yard.call('keep', { text }, { as });
  await keep('42', 'plain');
  expect((await keep({ id: '42', tenant: '' }, 'again')).output.cached).toBe('plain');
  for (const as of ['42\x1fa', { id: '42', tenant: '\x1fa' }, '\ud800'])
    expect((await keep(as, 'x').catch((error) => ({ error }))).error.code).toBe('INVALID_INPUT');
});
