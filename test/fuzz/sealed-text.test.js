import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteRange, slicing } from '../../src/secrets/sealing/byte-range.js';
import { Filler } from '../../src/secrets/sealing/filler.js';
import { rewriting } from '../../src/secrets/sealing/rewriter.js';
import { Scrubber } from '../../src/secrets/sealing/scrubber.js';
import { runs } from '../properties/runs.js';
import { byte, chunkSizes, cut, joined, latin1, sometimesMutated } from './inputs.js';
import { noise, pair, reveals, spell, spelling } from './sealed-values.js';

const through = (transform, bytes, sizes) => buffer(Readable.from(cut(bytes, sizes)).pipe(transform));

test('no spelling of a value passes, and cutting the reply changes nothing else', async () => {
  await fc.assert(
    fc.asyncProperty(pair, spelling, noise, noise, chunkSizes, async (secret, how, before, after, sizes) => {
      const scrubber = new Scrubber([secret]);
      const reply = Buffer.from(`${before}(${spell(secret.value, how)})${after}`);
      const whole = latin1(scrubber.rewrite(reply.toString('latin1')));
      const streamed = await through(rewriting(scrubber), reply, sizes);
      expect(reveals(reply, secret.value, how)).toBe(true);
      for (const given of [whole, streamed]) expect(reveals(given, secret.value, how), given.toString()).toBe(false);
      if (!how.encoding) expect(whole.toString()).toBe(`${before}(${secret.placeholder})${after}`);
      // A Base64 character that went out before the value began cannot be mended.
      if (!how.encoding?.startsWith('base64')) expect(streamed.toString()).toBe(whole.toString());
    }),
    runs(300),
  );
});

test('a value is found straight after or before anything, and among others', async () => {
  await fc.assert(
    fc.asyncProperty(pair, pair, fc.array(fc.oneof(noise, fc.nat(1))), chunkSizes, async (one, other, parts, sizes) => {
      const secrets = [one, other];
      const reply = Buffer.from(parts.map((part) => secrets[part]?.value ?? part).join(''));
      const given = (await through(rewriting(new Scrubber(secrets)), reply, sizes)).toString();
      for (const { value } of secrets) expect(given).not.toContain(value);
    }),
    runs(150),
  );
});

test('a reply without a value passes unchanged, and little of it is ever held back', async () => {
  const piece = fc.oneof(noise, fc.string({ unit: byte }));
  await fc.assert(
    fc.asyncProperty(pair, piece, piece, chunkSizes, async (secret, start, unit, sizes) => {
      const scrubber = new Scrubber([secret]);
      const reply = latin1(start + unit.repeat(4));
      expect(await through(rewriting(scrubber), reply, sizes)).toEqual(reply);
      const long = start.padEnd(3 * scrubber.window, unit);
      expect(long.length - scrubber.settled(long)).toBeLessThanOrEqual(2 * scrubber.window);
    }),
    runs(100),
  );
});

test('a server reads the value wherever a request had the placeholder, however the body is cut', async () => {
  const formats = {
    'text/plain': [(text) => text, (text) => text],
    'application/json': [JSON.stringify, JSON.parse],
    'application/x-www-form-urlencoded': [
      (text) => `a=${encodeURIComponent(text)}`,
      (text) => new URLSearchParams(text).get('a'),
    ],
  };
  const parts = fc.array(fc.oneof(noise, fc.nat(30)));
  await fc.assert(
    fc.asyncProperty(
      pair,
      parts,
      fc.constantFrom(...Object.keys(formats)),
      chunkSizes,
      async (secret, all, type, sizes) => {
        const { value, placeholder } = secret;
        const text = all.map((part) => (typeof part === 'number' ? placeholder.slice(0, part) : part)).join('');
        const [[write, read], wanted] = [formats[type], text.split(placeholder).join(value)];
        const filler = new Filler([secret]);
        const [body, sent] = [filler.body(type), Buffer.from(write(text))];
        // An escape such as `%0A` may end in what a placeholder starts with.
        fc.pre(sent.toString().split(placeholder).length === text.split(placeholder).length);
        const filled = await through(rewriting(body), sent, sizes);
        expect(read(filled.toString())).toBe(wanted);
        if (body.keepsLength) expect(filled).toHaveLength(sent.length);
        expect(filler.used.has(secret)).toBe(text.includes(placeholder));
        const url = new URL(filler.target(`/${placeholder}?a=${placeholder}`), 'http://a');
        expect([decodeURIComponent(url.pathname), url.searchParams.get('a')]).toEqual([`/${value}`, value]);
      },
    ),
    runs(200),
  );
});

test('a range gives bytes that were asked for, and only those that have their margin', async () => {
  const MARGIN = 10;
  const file = Buffer.from(Array.from({ length: 100 }, (_, at) => at));
  const edge = fc.oneof(fc.nat(120), fc.constant(''));
  const header = sometimesMutated(joined(fc.constant('bytes='), edge, fc.constant('-'), edge), [
    ...Array.from(',- 0'),
    '9'.repeat(16),
  ]);
  const served = fc.tuple(fc.oneof(fc.constant(0), fc.nat(99)), fc.oneof(fc.constant(99), fc.nat(99)));
  await fc.assert(
    fc.asyncProperty(header, served, chunkSizes, async (asked, [from, to], sizes) => {
      const slice = ByteRange.parse(asked, MARGIN)?.sliceOf(`bytes ${from}-${to}/100`);
      if (!slice?.length) return;
      const given = await through(slicing(slice), file.subarray(from, to + 1), sizes);
      const [start, end] = asked
        .split('=')[1]
        .split('-')
        .map((part) => part.trim());
      const [first, last] = [given[0], given.at(-1)];
      expect(slice).toMatchObject({ length: given.length, contentRange: `bytes ${first}-${last}/100` });
      expect(first).toBe(start ? Number(start) : Math.max(100 - Number(end), 0));
      if (start && end) expect(last).toBeLessThanOrEqual(Number(end));
      expect(from === 0 || first - from >= MARGIN).toBe(true);
      expect(to === 99 || to - last >= MARGIN).toBe(true);
    }),
    runs(300),
  );
});
