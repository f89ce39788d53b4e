import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FREE_BYTES } from '../../src/core/large-values/byte-budget.js';
import { LARGE_BYTES } from '../../src/core/large-values/turns.js';
import { Channel } from '../../src/sandbox/channel/channel.js';
import { ChannelViolation } from '../../src/sandbox/channel/frame-decoder.js';
import { NO_CALLER } from '../../src/sandbox/process/guest-process.js';
import { runs } from '../properties/runs.js';
import { chunkSizes, cut, latin1, mutated, turns } from './inputs.js';

const TOKENS = ['\n', '"', '\\', '{', '}', '[', ']', ',', ':', ' ', 'null', '1e999', '\\ud800', '"__proto__":{},'];
const toBytes = (value) => Buffer.from(JSON.stringify(value)).toString('latin1');
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

const value = fc.jsonValue({ maxDepth: 2, stringUnit: 'grapheme' });
const fields = value.map((each) => ({ each }));
const [jsonrpc, id, method] = [fc.constant('2.0'), fc.nat(), fc.constantFrom('log', 'invoke', 'ready')];
const message = fc
  .oneof(
    fc.record({ jsonrpc, method, params: fields }),
    fc.record({ jsonrpc, id, method, params: fields }),
    fc.record({ jsonrpc, id, result: value }),
    fc.record({ jsonrpc, id, error: fields }),
  )
  .map(toBytes);
const misshapen = fc
  .record(
    { jsonrpc, id: fc.oneof(id, value), method: fc.oneof(method, value), params: value, result: value, error: value },
    { requiredKeys: ['jsonrpc'] },
  )
  .map(toBytes);
const line = fc.oneof({ arbitrary: message, weight: 6 }, misshapen, mutated(message, TOKENS));

/** A reply that is mostly one value over and over, as a list or an object, with an odd one somewhere among them. */
const largeLine = fc
  .record({
    bytes: fc.constantFrom(FREE_BYTES, LARGE_BYTES, 2 * LARGE_BYTES),
    usual: value.map((each) => toBytes([each, 'x'.repeat(100)])),
    odd: fc.oneof(value.map(toBytes), mutated(value.map(toBytes), TOKENS)),
    place: fc.noBias(fc.nat()),
    keyed: fc.boolean(),
  })
  .map(({ bytes, usual, odd, place, keyed }) => {
    const items = Array(Math.ceil(bytes / usual.length)).fill(usual);
    items.splice(place % (items.length + 1), 0, odd);
    const result = keyed ? `{${items.map((item, at) => `"k${at % 999}":${item}`).join()}}` : `[${items.join()}]`;
    return `{"jsonrpc":"2.0","id":1,"result":${result}}`;
  });

/** JSON-RPC's rules, applied to whole lines with the engine's own parser. */
function expected(stream) {
  const heard = [];
  for (const text of stream.split('\n').slice(0, -1)) {
    const event = text.startsWith('{') ? eventOf(latin1(text).toString()) : undefined;
    heard.push(event ?? ['violation']);
    if (!event) break;
  }
  return heard;
}

function eventOf(text) {
  try {
    const { jsonrpc, id, method, params, result, error } = JSON.parse(text);
    const asks = typeof method === 'string' && isObject(params);
    if (jsonrpc !== '2.0') return undefined;
    if (id === undefined) return asks ? ['notification', method, params] : undefined;
    if (typeof id !== 'number') return undefined;
    if (asks) return ['request', method, params];
    return result !== undefined || isObject(error) ? ['reply', id, result, isObject(error) ? error : null] : undefined;
  } catch {
    return undefined;
  }
}

/** With `abrupt`, the chunks come although the channel has paused, and the guest ends straight after them. */
async function hear(chunks, abrupt) {
  const heard = [];
  const parsing = [];
  const stream = new PassThrough();
  const channel = new Channel(stream, {
    onNotification: (method, params) => heard.push(['notification', method, params]),
    onRequest: (method, params) => new Promise(() => heard.push(['request', method, params])),
    onReply: (id, result, error) => heard.push(['reply', id, result, error ?? null]),
    onViolation: (error) => heard.push([error instanceof ChannelViolation ? 'violation' : error]),
    ownerOf: () => NO_CALLER,
    onWaited() {},
  });
  for (const chunk of chunks) {
    stream.emit('data', chunk);
    if (channel.resumed) parsing.push(channel.resumed);
    if (!abrupt) await channel.resumed;
  }
  stream.emit('end');
  for (const done of parsing) await done;
  await turns();
  expect(stream.isPaused()).toBe(false);
  return heard;
}

async function check(lines, sizes, abrupt) {
  const stream = `${lines.join('\n')}\n`;
  const heard = await hear(cut(latin1(stream), sizes), abrupt);
  // As text, which is quick to compare and also shows the order of keys.
  expect(JSON.stringify(heard) === JSON.stringify(expected(stream))).toBe(true);
  return heard.map(([kind]) => kind);
}

test('a guest is heard up to its first fault and no further, however its words are cut', async () => {
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(fc.array(line, { minLength: 1 }), chunkSizes, async (lines, sizes) => {
      for (const kind of await check(lines, sizes, true)) seen.add(kind);
    }),
    runs(200),
  );
  expect(seen).toEqual(new Set(['notification', 'request', 'reply', 'violation']));
});

test('large frames, which are parsed in steps, give what small ones would and keep their order', async () => {
  const lines = fc.tuple(message, largeLine, line, fc.oneof(line, largeLine));
  const sizes = fc.array(fc.integer({ min: 1000, max: FREE_BYTES }), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(lines, sizes, fc.boolean(), async (...given) => {
      await check(...given);
    }),
    runs(15),
  );
});
