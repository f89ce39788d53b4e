import fc from 'fast-check';
import { expect, test } from 'vitest';
import { knownJson, MIN_KNOWN_CHARS } from '../../src/core/large-values/known-json.js';
import { ChannelViolation, FrameDecoder } from '../../src/sandbox/channel/frame-decoder.js';
import { skill } from '../support/project.js';
import { OPERATOR, startProject } from '../support/runtime.js';

const FILLER = 'x'.repeat(MIN_KNOWN_CHARS);
const frameOf = (output) => `{"jsonrpc":"2.0","id":7,"result":{"ms":1.25,"output":${output}}}`;
const textOf = (output) => knownJson(output) ?? JSON.stringify(output);

function decode(line) {
  let decoded;
  new FrameDecoder(1 << 20, (frame) => (decoded = frame)).push(Buffer.from(`${line}\n`));
  return decoded;
}

test('a long output keeps its text', () => {
  const text = `{"at":"12:30","rows":[{"url":"https://example.com","n":1.0}],"filler":"${FILLER}"}`;
  expect(knownJson(decode(frameOf(text)).result.output)).toBe(text);
});

test('the frame of a long output is what a whole parse gives', () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
      const text = JSON.stringify([FILLER, value]);
      const frame = decode(frameOf(text));
      expect(frame).toEqual(JSON.parse(frameOf(text)));
      expect(textOf(frame.result.output)).toBe(text);
    }),
    { seed: 20270102 },
  );
});

test.each([`["${FILLER}"],"isError":true`, `["${FILLER}"]},"id":8,"other":{"a":1`])(
  'text that reaches out of its output is a violation, though the whole frame is JSON (%#)',
  (text) => {
    expect(JSON.parse(frameOf(text)).jsonrpc).toBe('2.0');
    expect(() => decode(frameOf(text))).toThrow(ChannelViolation);
  },
);

test.each(['\r', '\t'])('an output with %j between its tokens is written anew', (space) => {
  expect(textOf(decode(frameOf(`[${space}"${FILLER}"]`)).result.output)).toBe(`["${FILLER}"]`);
});

test.each([
  ['a text', '"hidden"', ':'],
  ['a text, with spaces before the colons', '"hidden"', ' :'],
  ['what is too deep to be parsed', `${'['.repeat(1200)}not JSON${']'.repeat(1200)}`, ':'],
])('a repeated key cannot hide %s', async (_, hidden, colon) => {
  const code = `module.exports = ({ text }) => {
    const write = JSON.stringify;
    JSON.stringify = () => ((JSON.stringify = write), text);
    return {};
  };`;
  const { call } = await startProject(skill('forge', code));
  for (const kb of hidden.includes('not JSON') ? [2000] : [2, 100, 2000]) {
    const filler = 'x'.repeat(kb * 1024);
    const { output } = await call('forge', { text: `{"n"${colon}${hidden},"n"${colon}1,"filler":"${filler}"}` });
    expect(textOf(output) === JSON.stringify({ n: 1, filler })).toBe(true);
  }
});

test('the text of an output that held a secret is not used', async () => {
  const code = `module.exports = (_, { secrets }) => ({ filler: '${FILLER}', key: secrets.KEY });`;
  const { call, runtime } = await startProject(skill('tell', code, { required_secrets: ['KEY'] }));
  await (await runtime.secrets.ofProject()).set(OPERATOR, 'KEY', 'a-secret-value', 'tell');
  expect(textOf((await call('tell')).output)).toBe(JSON.stringify({ filler: FILLER, key: '[redacted]' }));
});
