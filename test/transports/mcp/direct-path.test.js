import { expect, test } from 'vitest';
import { readPlainRequest } from '../../../src/transports/mcp/plain-request.js';
import { startServer } from '../../support/cli.js';
import { makeProject, skill } from '../../support/project.js';
import { ENVELOPE, INITIALIZE, LEGACY, MODERN, post, startStdio, toolCall, viaSdk } from './fixtures.js';

const GIVE = `module.exports = (input, { progress }) => {
  if (input.report) progress(1, 2, 'half');
  return 'value' in input ? input.value : input;
};`;
const SKILLS = {
  ...skill('give', GIVE, { side_effect: false, name: 'Give' }),
  ...skill('typed', GIVE, { side_effect: false, output_schema: { type: 'object', properties: { free: true } } }),
  ...skill('drawn', GIVE, {
    output_schema: {
      type: 'object',
      additionalProperties: { contentMediaType: 'image/png', contentEncoding: 'base64' },
    },
  }),
};

const LONG = 'é\n"'.repeat(300);
const CLIENT = { name: 'test', version: '1' };
const reserved = (name, value) => ({ [`io.modelcontextprotocol/${name}`]: value });

/** Each call is one that the direct path takes, or one small step away from that. */
function calls(era) {
  const base = toolCall(7, 'give', { a: 1 }, era);
  const withParams = (params) => ({ ...base, params: { ...base.params, ...params } });
  const withMeta = (meta) => withParams({ _meta: { ...base.params._meta, ...meta } });
  const capabilities = [
    { roots: { listChanged: true }, sampling: { tools: {} }, elicitation: { form: { applyDefaults: true }, url: {} } },
    { extensions: { 'example/ui': { types: ['a'] } }, experimental: {}, later: 1 },
    ...['roots', 'sampling', 'elicitation', 'extensions', 'experimental', 'tasks'].flatMap((name) =>
      [true, [], { listChanged: 1, tools: 1, form: 1 }].map((value) => ({ [name]: value })),
    ),
    { elicitation: { form: { applyDefaults: 'yes' } } },
    null,
    undefined,
  ];
  const icons = [{}, { src: 1 }, { mimeType: 1 }, { sizes: [1] }, { theme: 'red' }].map((icon) => [
    { src: 'a', ...icon },
  ]);
  const clients = [
    ...['name', 'version', 'title', 'description', 'websiteUrl', 'icons'].map((key) => ({ ...CLIENT, [key]: 1 })),
    ...icons.map((list) => ({ ...CLIENT, icons: list })),
    'test',
  ];
  return [
    base,
    ...[null, 0, false, '', 'é\n"', [], [{}], {}, { result: 1 }].map((value) => withParams({ arguments: { value } })),
    ...[LONG, [LONG], { LONG }].map((value) => withParams({ arguments: { value } })),
    ...[undefined, null, [], '{}', { constructor: 1 }].map((input) => withParams({ arguments: input })),
    ...['typed', 'give@0.0.0', 'nobody', '', '=?base64?Z2l2ZQ==?=', 5, undefined].map((name) => withParams({ name })),
    ...['FindSkills', 'DescribeSkill'].map((name) => withParams({ name, arguments: { id: 'give' } })),
    ...['CallReadOnlySkill', 'CallSkillWithEffects'].map((name) => withParams({ name, arguments: { id: 'give' } })),
    withParams({ name: 'drawn', arguments: { picture: 'AAAA' } }),
    ...[0, '', 'text', 1.5, null, 2 ** 53, {}].map((id) => ({ ...base, id })),
    { ...base, jsonrpc: '1.0' },
    { ...base, extra: 1 },
    ...[{ task: 1 }, { requestState: 1 }, { _meta: null }, { _meta: [] }, { _meta: {} }].map(withParams),
    ...['token', 0, 1.5, null].map((progressToken) => ({
      ...base,
      params: { ...withMeta({ progressToken }).params, arguments: { report: true } },
    })),
    withMeta({ 'skillyard/priority': 'high', other: [1] }),
    withMeta(reserved('related-task', 1)),
    withMeta(reserved('logLevel', 'loud')),
    ...[LEGACY, '2031-01-01', 1].map((revision) => withMeta(reserved('protocolVersion', revision))),
    ...(era === MODERN ? capabilities : [{}]).map((value) => withMeta(reserved('clientCapabilities', value))),
    ...(era === MODERN ? clients : [CLIENT]).map((value) => withMeta(reserved('clientInfo', value))),
  ];
}

function list(era) {
  return { jsonrpc: '2.0', id: 1, method: 'tools/list', params: era === MODERN ? { _meta: ENVELOPE } : {} };
}

function comparable(value) {
  return JSON.parse(JSON.stringify(value, (key, part) => (key === 'skillyard/call-id' ? typeof part : part)));
}

test.each([LEGACY, MODERN])('the calls compared on %s lie on both sides of the line', (era) => {
  const direct = calls(era).filter(readPlainRequest);
  expect(direct.length).toBeGreaterThan(20);
  expect(calls(era).length - direct.length).toBeGreaterThan(20);
  expect(calls(era).map(viaSdk).filter(readPlainRequest)).toEqual([]);
});

test('over HTTP the direct path answers as the SDK does', async () => {
  const { url } = await startServer(makeProject(SKILLS));
  const headers = [
    ...[undefined, 'application/json', '*/*'].map((accept) => ({ accept })),
    ...['text/plain', 'Application/JSON; charset=utf-8'].map((type) => ({ 'content-type': type })),
    ...[undefined, LEGACY, MODERN, '2024-10-07', 'soon'].map((revision) => ({ 'mcp-protocol-version': revision })),
    ...[undefined, 'tools/list'].map((method) => ({ 'mcp-method': method })),
    ...[undefined, 'typed', '=?base64?Z2l2ZQ==?='].map((name) => ({ 'mcp-name': name })),
  ];
  for (const era of [LEGACY, MODERN]) {
    const cases = [
      ...calls(era).map((call) => [call]),
      ...[{}, ...headers].flatMap((changed) => [calls(era)[0], list(era)].map((message) => [message, changed])),
    ];
    for (const [call, changed] of cases) {
      const [direct, sdk] = await Promise.all([call, viaSdk(call)].map((message) => post(url, message, changed)));
      const label = JSON.stringify([call, changed]);
      expect(direct.status, label).toBe(sdk.status);
      expect(comparable(direct.messages), label).toEqual(comparable(sdk.messages));
    }
  }
  // The SDK streams every legacy answer, so plain JSON shows that the direct path is in use.
  for (const message of [calls(LEGACY)[0], list(LEGACY)])
    expect((await post(url, message)).headers.get('content-type')).toBe('application/json');
  expect(await post(url, '{"cut')).toMatchObject({ status: 400, messages: [{ error: { code: -32700 } }] });
});

test.each([LEGACY, MODERN])('over stdio on %s the direct path answers as the SDK does', async (era) => {
  const dir = makeProject(SKILLS);
  const request = (method) => ({ jsonrpc: '2.0', id: 1, method, params: era === MODERN ? { _meta: ENVELOPE } : {} });
  const opening = [era === LEGACY ? INITIALIZE : request('server/discover'), request('tools/list')];
  expect(opening.every(readPlainRequest)).toBe(true);
  const otherEra = [toolCall(2, 'give', {}, era === LEGACY ? MODERN : LEGACY), INITIALIZE];
  const [direct, sdk] = await Promise.all(
    [(message) => message, viaSdk].map(async (route) => {
      const server = startStdio(dir);
      for (const message of [...opening, ...calls(era), ...otherEra]) await server.ask(route(message));
      return comparable(server.received);
    }),
  );
  expect(direct).toEqual(sdk);
  expect(direct[1].result.tools.at(-1).outputSchema.properties).toEqual({ free: {} });
});
