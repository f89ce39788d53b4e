import { Duplex } from 'node:stream';
import { expect, test } from 'vitest';
import { Channel } from '../../src/sandbox/channel/channel.js';

test('replies that wait behind a large one are read when the guest resets the channel', async () => {
  const stream = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
  const answered = [];
  new Channel(stream, { onReply: (id) => answered.push(id), ownerOf: () => 'user1', onWaited() {} });
  function reply(id, result) {
    const line = `${JSON.stringify({ jsonrpc: '2.0', id, result })}\n`;
    for (let start = 0; start < line.length; start += 65_536) stream.push(line.slice(start, start + 65_536));
  }
  await new Promise(setImmediate);
  reply(1, 'x'.repeat(500_000));
  reply(2, 'small');
  reply(3, 'x'.repeat(500_000));
  expect(stream.readableLength).toBeGreaterThan(0);
  stream.destroy(Object.assign(new Error('read ECONNRESET'), { code: 'ECONNRESET' }));
  await new Promise((resolve) => stream.on('close', resolve));
  expect(answered).toEqual([1, 2, 3]);
});
