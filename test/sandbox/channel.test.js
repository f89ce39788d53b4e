import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ChannelViolation, FrameDecoder } from '../../src/sandbox/channel/frame-decoder.js';

const SEEDED = { seed: 20261231, numRuns: 300 };
const chunkSizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 });

function decode(bytes, sizes, maxBytes = 1 << 20) {
  const frames = [];
  const decoder = new FrameDecoder(maxBytes, (frame) => frames.push(frame));
  try {
    for (let start = 0, turn = 0; start < bytes.length; turn++) {
      decoder.push(bytes.subarray(start, (start += sizes[turn % sizes.length])));
    }
    return { frames };
  } catch (error) {
    expect(error).toBeInstanceOf(ChannelViolation);
    return { frames, error };
  }
}

test('messages come out whole, wherever the bytes are cut', () => {
  const message = fc.record({ text: fc.string({ unit: 'binary' }), value: fc.jsonValue() });
  fc.assert(
    fc.property(fc.array(message), chunkSizes, (messages, sizes) => {
      const lines = messages.map((each) => `${JSON.stringify(each)}\n`);
      expect(decode(Buffer.from(lines.join('')), sizes)).toEqual({ frames: lines.map((line) => JSON.parse(line)) });
    }),
    SEEDED,
  );
});

test('any bytes give the same objects and the same verdict, wherever they are cut', () => {
  const piece = fc.oneof(fc.constantFrom('{}\n', '{"a":1}\n', '{', '}', '\n', '[]\n', '"'), fc.uint8Array());
  fc.assert(
    fc.property(fc.array(piece), chunkSizes, (pieces, sizes) => {
      const bytes = Buffer.concat(pieces.map((each) => Buffer.from(each)));
      const whole = decode(bytes, [bytes.length], 16);
      expect(decode(bytes, sizes, 16)).toEqual(whole);
      for (const frame of whole.frames) expect(frame.constructor).toBe(Object);
    }),
    SEEDED,
  );
});

test('a frame at the bound passes, and one byte more is refused before its end', () => {
  const frame = `{"a":"${'x'.repeat(92)}"}`;
  expect(decode(Buffer.from(`${frame}\n`), [7], 100).frames).toHaveLength(1);
  expect(decode(Buffer.from(`${frame} `), [7], 100).error.tooLarge).toBe(true);
});

test('builds no more of a long, deep frame than any limit on depth allows', () => {
  const frames = [];
  const levels = 1024 * 1024;
  new FrameDecoder(4 * levels, (frame) => frames.push(frame)).push(
    Buffer.from(`{"a":${'['.repeat(levels)}${']'.repeat(levels)},"b":1}\n`),
  );
  let depth = 0;
  for (let inner = frames[0].a; inner; inner = inner[0]) depth++;
  expect([depth, frames[0].b]).toEqual([1099, 1]);
});
