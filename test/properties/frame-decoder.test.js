import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ChannelViolation, FrameDecoder } from '../../src/sandbox/channel/frame-decoder.js';
import { runs } from './runs.js';

const message = fc
  .record(
    { text: fc.string({ unit: 'binary', maxLength: 12 }), value: fc.jsonValue({ maxDepth: 1 }) },
    { requiredKeys: [] },
  )
  .map((each) => `${JSON.stringify(each)}\n`);
const garbage = fc.oneof(
  fc.constantFrom('{', '}', '\n', '\r\n', '[]\n', '{"a":', ' {}\n', '{} \n', '\ufeff'),
  fc.uint8Array(),
);
const streams = fc
  .array(fc.oneof({ arbitrary: message, weight: 6 }, garbage))
  .map((pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece))));
const chunkSizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 300 })), {
  minLength: 1,
});
const bounds = fc.integer({ min: 2, max: 200 });

/** The rules of the channel, applied to the whole stream at once. */
function expected(bytes, maxBytes) {
  const frames = [];
  const lines = bytes.toString('latin1').split('\n');
  for (const [index, line] of lines.entries()) {
    const unfinished = index === lines.length - 1;
    if (unfinished && line === '') break;
    if (!line.startsWith('{')) return { frames, end: 'violation' };
    if (line.length > maxBytes) return { frames, end: 'too large' };
    if (unfinished) break;
    try {
      frames.push([JSON.parse(Buffer.from(line, 'latin1').toString()), line.length]);
    } catch {
      return { frames, end: 'violation' };
    }
  }
  return { frames, end: 'open' };
}

function decode(bytes, sizes, maxBytes) {
  const frames = [];
  const decoder = new FrameDecoder(maxBytes, (...frame) => frames.push(frame));
  try {
    for (let start = 0, turn = 0; start < bytes.length; turn++) {
      const chunk = Buffer.from(bytes.subarray(start, (start += sizes[turn % sizes.length])));
      decoder.push(chunk);
      // A reader may use its buffer again.
      chunk.fill(0);
    }
    return { frames, end: 'open' };
  } catch (error) {
    if (!(error instanceof ChannelViolation)) throw error;
    return { frames, end: error.tooLarge ? 'too large' : 'violation' };
  }
}

test('however a stream is cut, it gives its frames up to the first fault, and then only a violation', () => {
  const ends = new Set();
  fc.assert(
    fc.property(streams, chunkSizes, bounds, (bytes, sizes, maxBytes) => {
      const decoded = decode(bytes, sizes, maxBytes);
      ends.add(decoded.end);
      expect(decoded).toEqual(expected(bytes, maxBytes));
    }),
    runs(500),
  );
  expect(ends).toEqual(new Set(['open', 'violation', 'too large']));
});

test('a frame that never ends is refused by the chunk that passes the bound', () => {
  fc.assert(
    fc.property(chunkSizes, bounds, (sizes, maxBytes) => {
      expect(decode(Buffer.alloc(maxBytes, '{'), sizes, maxBytes).end).toBe('open');
      expect(decode(Buffer.alloc(maxBytes + 1, '{'), sizes, maxBytes).end).toBe('too large');
    }),
    runs(100),
  );
});
