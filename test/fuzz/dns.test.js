import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RCODE, readQuery, serveDnsStream } from '../../src/sandbox/programs/dns.js';
import { runs } from '../properties/runs.js';
import { byte, chunkSizes, cut, joined, latin1, sometimesMutated } from './inputs.js';

const [A, AAAA] = [1, 28];
const UDP_BYTES = 512;
const short = (number) => String.fromCharCode(number >> 8, number & 255);
const counted = (text) => String.fromCharCode(text.length) + text;

const label = fc.oneof(
  fc.constantFrom('api', 'Example', 'com', 'a.b', 'x'.repeat(63)),
  fc.string({ unit: byte, minLength: 1, maxLength: 8 }),
);
const longName = fc.integer({ min: 55, max: 63 }).map((last) => [63, 63, 63, last].map((length) => 'x'.repeat(length)));
const query = sometimesMutated(
  joined(
    fc.nat(65_535).map(short),
    fc.constant([0x100, 1, 0, 0, 0].map(short).join('')),
    fc
      .oneof({ arbitrary: fc.array(label), weight: 4 }, longName)
      .map((labels) => [...labels, ''].map(counted).join('')),
    fc.constantFrom(A, AAAA, 16, 255).map((type) => short(type) + short(1)),
    // An EDNS record, which most resolvers add.
    fc.constantFrom('', '\0\0\x29\x10\0\0\0\0\0\0\0'),
  ),
  ['\0', '\xc0\x0c', '\x3f', '\x40', '\xff'],
).map(latin1);

/** By RFC 1035: a standard query with one question, whose name has no pointer and at most 255 bytes. */
function questionOf(message) {
  if (message.length < 12 || message[2] >> 3 !== 0 || message.readUInt16BE(4) !== 1) return undefined;
  const labels = [];
  let rest = message.subarray(12);
  for (; rest[0] > 0 && rest[0] < 64; rest = rest.subarray(1 + rest[0]))
    labels.push(rest.toString('latin1', 1, 1 + rest[0]));
  const end = message.length - rest.length + 5;
  if (rest[0] !== 0 || rest.length < 5 || end - 16 > 255) return undefined;
  return { labels, type: rest.readUInt16BE(1), end };
}

test('a query is read as the standard says, and its answer fits a datagram', () => {
  const outcomes = new Set();
  fc.assert(
    fc.property(query, fc.integer({ min: 0, max: 12 }), (message, count) => {
      const [read, question] = [readQuery(message), questionOf(message)];
      outcomes.add(read?.wantsAddress);
      if (!question) {
        expect(read).toBeUndefined();
        return;
      }
      const { labels, type, end } = question;
      expect(read).toMatchObject({ name: labels.join('.').toLowerCase(), wantsAddress: type === A || type === AAAA });
      const numbers = Array.from({ length: count }, (_, at) => at);
      const answer = read.answer(
        RCODE.OK,
        numbers.flatMap((at) => [`192.0.2.${at}`, `2001:db8::${at.toString(16)}`]),
      );
      const data = { [A]: '0004c00002', [AAAA]: `001020010db8${'0'.repeat(22)}` }[type];
      const hex = (number, digits) => number.toString(16).padStart(digits, '0');
      const records = numbers.slice(0, data ? 8 : 0).map((at) => `c00c${hex(type, 4)}000100000000${data}${hex(at, 2)}`);
      const header = `${message.toString('hex', 0, 2)}81800001${hex(records.length, 4)}00000000`;
      expect(answer.toString('hex')).toBe(header + message.toString('hex', 12, end) + records.join(''));
      expect(answer.length).toBeLessThanOrEqual(UDP_BYTES);
    }),
    runs(1000),
  );
  expect(outcomes).toEqual(new Set([true, false, undefined]));
});

test('over TCP, whole queries are answered in order up to the first bad one, however they are cut', async () => {
  const framed = (message) => latin1(short(message.length) + message.toString('latin1'));
  const answer = (message) => readQuery(message)?.answer(RCODE.NO_SUCH_NAME);
  await fc.assert(
    fc.asyncProperty(fc.array(query), fc.boolean(), chunkSizes, async (queries, cutShort, sizes) => {
      const written = [];
      const stream = Buffer.concat(queries.map(framed)).subarray(0, cutShort ? -1 : undefined);
      const socket = Object.assign(Readable.from(cut(stream, sizes)), {
        write: (bytes, done) => done(written.push(bytes)),
      });
      await serveDnsStream(socket, async (message) => answer(message));
      const answers = [...queries.slice(0, cutShort ? -1 : undefined).map(answer), undefined];
      expect(written).toEqual(answers.slice(0, answers.indexOf(undefined)).map(framed));
    }),
    runs(100),
  );
});
