import { EventEmitter } from 'node:events';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { REPLY_TOO_LONG, stdioChannel } from '../../src/kinds/mcp/local/stdio-channel.js';
import { readEvents } from '../../src/kinds/mcp/remote/read-messages.js';
import { runs } from '../properties/runs.js';
import { chunkSizes, cut, mutated } from './inputs.js';

const MAX_BYTES = 600;
const value = fc.jsonValue({ maxDepth: 2, stringUnit: 'grapheme' });
/** A result may have ids of its own, which must never be taken for the message's. */
const result = fc.record({ id: fc.nat(9), value, text: fc.nat(2 * MAX_BYTES).map((length) => 'é'.repeat(length / 2)) });
const reply = fc
  .tuple(fc.oneof(fc.nat(), fc.uuid()), result, fc.shuffledSubarray(['jsonrpc', 'id', 'result'], { minLength: 3 }))
  .map(([id, result, keys]) => Object.fromEntries(keys.map((key) => [key, { jsonrpc: '2.0', id, result }[key]])));
const line = reply.map((each) => JSON.stringify(each));

function read(text, sizes) {
  const [stdout, heard] = [new EventEmitter(), []];
  const receive = (text) => {
    try {
      const message = JSON.parse(text);
      return message.jsonrpc === '2.0' && heard.push(message) > 0;
    } catch {
      return false;
    }
  };
  stdioChannel(
    { stdin: new EventEmitter(), stdout, maxBytes: MAX_BYTES, onText: (text) => heard.push(text) },
    { receive },
  );
  for (const chunk of cut(Buffer.from(text), sizes)) stdout.emit('data', chunk);
  stdout.emit('end');
  return heard;
}

test("each of a server's replies arrives, or an error with its id where it is too long", () => {
  fc.assert(
    fc.property(
      fc.array(line),
      fc.constantFrom('\n', '\r\n', '\nListening…\n'),
      chunkSizes,
      (lines, between, sizes) => {
        const wanted = lines.map((text, at) => {
          const bytes = Buffer.byteLength(text) + Number(between === '\r\n' && at < lines.length - 1);
          const message = JSON.parse(text);
          return bytes > MAX_BYTES ? { jsonrpc: '2.0', id: message.id, error: { code: REPLY_TOO_LONG } } : message;
        });
        expect(read(lines.join(between), sizes).filter((each) => each.jsonrpc)).toEqual(wanted);
      },
    ),
    runs(100),
  );
});

test('broken lines are read the same however they are cut, and cost the next reply nothing', () => {
  const last = { jsonrpc: '2.0', id: 0, result: {} };
  const broken = mutated(line, [
    '\n',
    '\r',
    '{"',
    '"id":',
    ',"id":1}',
    '"',
    '\\',
    ' '.repeat(MAX_BYTES),
    '9'.repeat(20),
  ]);
  fc.assert(
    fc.property(fc.array(broken, { maxLength: 3 }), chunkSizes, (lines, sizes) => {
      const text = [...lines, JSON.stringify(last)].join('\n');
      const heard = read(text, sizes);
      expect(heard).toEqual(read(text, [Infinity]));
      expect(heard.at(-1)).toEqual(last);
    }),
    runs(200),
  );
});

test("a remote server's events arrive whole, even where a character is cut", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(value), fc.constantFrom('\n', '\r\n'), chunkSizes, async (values, end, sizes) => {
      const sent = values.map((each) => JSON.stringify(each));
      const text = sent.map((data) => `: ping${end}data: ${data}${end}${end}`).join('');
      const heard = [];
      await readEvents(Readable.from(cut(Buffer.from(text), sizes), { objectMode: false }), ({ data }) =>
        heard.push(data),
      );
      expect(heard).toEqual(sent);
    }),
    runs(50),
  );
});
