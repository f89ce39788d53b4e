import { expect, test } from 'vitest';
import { ECHO, makeProject, skill, writeFiles } from '../../support/project.js';
import { connect, LEGACY, MODERN, startGate, until } from './fixtures.js';

const COUNT = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
const PURE = { side_effect: false };

const SKILLS = {
  ...skill('echo', ECHO, { ...PURE, name: 'Echo', tags: ['basic'], input_schema: COUNT, output_schema: COUNT }),
  ...skill('pair', 'module.exports = () => [1, 2];', { ...PURE, output_schema: { type: 'array' } }),
  ...skill('either', 'module.exports = () => ({ a: 1 });', { ...PURE, output_schema: { type: ['object', 'null'] } }),
  ...skill('word', 'module.exports = () => \'plain "text"\';', PURE),
  ...skill('about', 'module.exports = (_, { sessionId, traceId }) => ({ sessionId, traceId, at: Math.random() });'),
  ...skill('broken', "module.exports = () => { throw Object.assign(new Error('no luck'), { retryable: false }); };", {
    ...PURE,
    output_schema: COUNT,
    fallback_skill_id: 'echo',
  }),
};

const COMBINATIONS = ['stdio', 'http'].flatMap((transport) => [LEGACY, MODERN].map((era) => [transport, era]));

test.each(COMBINATIONS)('the official client over %s on %s', async (transport, era) => {
  const gate = await startGate();
  const steps = `module.exports = async (_, { progress }) => {
    for (const done of [1, 1, 2]) progress(done, 2, 'step ' + done);
    await new Promise(() => {});
  };`;
  const dir = makeProject(SKILLS, gate.files, skill('steps', steps, PURE));
  const client = await connect(dir, transport, era);
  const call = (name, input = {}, _meta, options) => client.callTool({ name, arguments: input, _meta }, options);
  expect(client.getNegotiatedProtocolVersion()).toBe(era);

  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual([
    'about',
    'broken',
    'echo',
    'either',
    'gated',
    'pair',
    'steps',
    'word',
  ]);
  expect(tools[2]).toMatchObject({
    title: 'Echo',
    inputSchema: COUNT,
    outputSchema: COUNT,
    annotations: { readOnlyHint: true, openWorldHint: false },
  });
  expect(tools[0].annotations.readOnlyHint).toBe(false);
  expect(tools[4].annotations.openWorldHint).toBe(true);

  expect(await call('echo', { count: '3' })).toMatchObject({
    content: [{ type: 'text', text: '{"count":3}' }],
    structuredContent: { count: 3 },
    _meta: { 'skillyard/call-id': expect.any(String), 'skillyard/repairs': [{ path: 'count' }] },
  });

  // The client checks each of these against the schema that it was shown.
  const shaped = (output) => (era === LEGACY ? { result: output } : output);
  expect((await call('pair')).structuredContent).toEqual(shaped([1, 2]));
  expect((await call('either')).structuredContent).toEqual(shaped({ a: 1 }));
  expect(await call('word')).toMatchObject({
    content: [{ text: 'plain "text"' }],
    structuredContent: shaped('plain "text"'),
  });

  const refused = await call('echo', { count: 'many' });
  expect(refused).toMatchObject({
    isError: true,
    content: [{ text: expect.stringMatching(/^INVALID_INPUT: .*count/s) }],
  });
  expect(refused).not.toHaveProperty('structuredContent');
  expect((await call('ecko')).content[0].text).toMatch(/^SKILL_NOT_FOUND: .*echo/);

  const degraded = await call('broken', { count: 1 });
  expect(degraded._meta['skillyard/degraded']).toHaveProperty('reason');
  expect(degraded.content[1].text).toContain('degraded');

  const traceId = '0af7651916cd43dd8448eb211c80319c';
  const meta = {
    'skillyard/idempotency-key': 'once',
    'skillyard/session-id': 'talk',
    traceparent: `00-${traceId}-b7ad6b7169203331-01`,
  };
  const first = await call('about', {}, meta);
  expect(first.structuredContent).toMatchObject({ sessionId: 'talk', traceId });
  expect(await call('about', {}, meta)).toMatchObject({
    structuredContent: first.structuredContent,
    _meta: { 'skillyard/replayed': true },
  });
  expect((await call('word', {}, { 'skillyard/priority': 101 })).content[0].text).toMatch(
    /^INVALID_INPUT: .*priority/i,
  );

  const progress = [];
  const stop = new AbortController();
  const running = [
    call('steps', {}, undefined, { signal: stop.signal, onprogress: (step) => progress.push(step) }),
    call('gated', { name: 'unwanted' }, undefined, { signal: stop.signal }),
  ];
  await until(() => expect(progress).toMatchObject([1, 2].map((done) => ({ progress: done, total: 2 }))));
  await gate.reached('unwanted');
  stop.abort();
  await Promise.allSettled(running);
  await until(() => expect(gate.abandoned).toEqual(['unwanted']));

  let changes = 0;
  client.setNotificationHandler('notifications/tools/list_changed', () => changes++);
  if (era === MODERN) await client.listen({ toolsListChanged: true });
  writeFiles(dir, skill('added', ECHO));
  await until(() => expect(changes).toBeGreaterThan(0));
  await until(async () => expect((await client.listTools()).tools[1].name).toBe('added'));
});

test.each(['stdio', 'http'])('tags narrow the list, and an input near the limit passes, over %s', async (transport) => {
  const size = skill('size', 'module.exports = ({ text }) => ({ size: text.length });', { ...PURE, tags: ['big'] });
  const client = await connect(makeProject(SKILLS, size), transport, LEGACY, { tags: 'big,basic' });
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['echo', 'size']);

  const call = (length) => client.callTool({ name: 'size', arguments: { text: 'x'.repeat(length) } });
  expect((await call(16_000_000)).structuredContent).toEqual({ size: 16_000_000 });
  await expect(call(17_000_000)).rejects.toThrow(/TOO_LARGE.*limits\.input_bytes/);
  expect((await call(1)).structuredContent).toEqual({ size: 1 });
});
