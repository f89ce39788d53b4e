import { expect, test } from 'vitest';
import { makeProject, skill } from '../../support/project.js';
import { connect, LEGACY, MODERN } from './fixtures.js';

const TEXT = "module.exports = ({ size, unit = 'a' }) => ({ text: 'start' + unit.repeat(size) + 'end' });";
const returning = (text) => ({ output_schema: { type: 'object', properties: { text }, required: ['text'] } });
const SKILLS = [
  skill('free', TEXT),
  skill('loud', "module.exports = () => { throw new Error('a'.repeat(11e6)); };"),
  skill('typed', TEXT, returning({ type: 'string' })),
  skill('strict', TEXT, returning({ type: 'string', minLength: 1_000_000 })),
  skill('rows', "module.exports = () => Array(12_000).fill('a'.repeat(1000));", { output_schema: { type: 'array' } }),
  skill(
    'picture',
    "module.exports = () => ({ text: 'AAAA'.repeat(1_500_000) });",
    returning({ type: 'string', contentMediaType: 'image/png', contentEncoding: 'base64' }),
  ),
  {
    'skills/guide/SKILL.md': '---\nname: guide\ndescription: Guides.\n---\nRead.',
    'skills/guide/big.txt': 'a'.repeat(11e6),
  },
];

test.each([LEGACY, MODERN])(
  'no reply disconnects the official client over stdio on %s',
  async (era) => {
    const client = await connect(makeProject(...SKILLS), 'stdio', era);
    // From here on, the client checks each result against its tool's schema.
    await client.listTools();
    const call = (name, input = {}) => client.callTool({ name, arguments: input });
    const read = async (uri) => (await client.readResource({ uri })).contents[0];
    const refOf = (result) => result._meta['skillyard/truncated'].ref;

    const six = await call('typed', { size: 6e6 });
    expect(six.structuredContent.text).toHaveLength(6e6 + 8);
    expect(six.content[0].text).toMatch(
      /^\{"text":"starta+\n\[… \d+ characters left out.*skillyard-file:.*\]\na+end"\}$/,
    );
    expect((await read(refOf(six))).text).toHaveLength(6e6 + 19);

    const twelve = await call('typed', { size: 4e6, unit: '周' });
    expect(twelve.structuredContent.text).toContain(refOf(twelve));
    await expect(read(refOf(twelve))).rejects.toThrow(/part=1 to \?part=2/);
    const parts = [await read(`${refOf(twelve)}?part=1`), await read(`${refOf(twelve)}?part=2`)];
    const { text } = JSON.parse(Buffer.concat(parts.map(({ blob }) => Buffer.from(blob, 'base64'))));
    expect(text === `start${'周'.repeat(4e6)}end`).toBe(true);

    expect((await call('free', { size: 11e6 })).structuredContent).toMatchObject({ truncated: true, size: 11e6 + 19 });
    const quotes = await call('free', { size: 3e6, unit: '"' });
    expect((await read(refOf(quotes))).blob).toBeTypeOf('string');
    const { structuredContent: rows } = await call('rows');
    expect(rows.result ?? rows).toHaveLength(100);
    const strict = await call('strict', { size: 11e6 });
    expect([strict.isError, strict.content[0].text]).toEqual([true, expect.stringContaining('The call succeeded')]);
    expect((await call('picture')).content).toContainEqual(
      expect.objectContaining({ type: 'text', text: expect.stringContaining('(image/png, 4500000 bytes)') }),
    );
    expect(await call('loud')).toMatchObject({
      isError: true,
      _meta: { 'skillyard/error': { code: 'SKILL_EXECUTION_FAILED' } },
    });
    await expect(read('skill://guide/big.txt')).rejects.toThrow(/TOO_LARGE/);
    expect(refOf(await call('guide', { file: 'big.txt' }))).toMatch(/^skillyard-file:/);
    expect((await call('free', { size: 1 })).structuredContent).toEqual({ text: 'startaend' });
  },
  120_000,
);
