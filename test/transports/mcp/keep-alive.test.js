import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HttpReply } from '../../../src/transports/mcp/http-reply.js';
import { KeepAlive } from '../../../src/transports/mcp/keep-alive.js';

test('a slow reply becomes a stream with comments, while one that has just begun stays plain JSON', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => {
    vi.useRealTimers();
    server.close().closeAllConnections();
  });
  const keepAlive = new KeepAlive();
  const ask = async () => {
    const text = fetch(`http://127.0.0.1:${server.address().port}`).then((response) => response.text());
    const [, response] = await once(server, 'request');
    return { text, reply: new HttpReply(response, keepAlive) };
  };

  const slow = await ask();
  vi.advanceTimersByTime(29_999);
  const quick = await ask();
  vi.advanceTimersByTime(1);
  slow.reply.end({ id: 1 });
  quick.reply.end({ id: 2 });

  expect(await slow.text).toBe(': keepalive\n\n: keepalive\n\nevent: message\ndata: {"id":1}\n\n');
  expect(await quick.text).toBe('{"id":2}');
  vi.advanceTimersByTime(5000);
  expect(vi.getTimerCount()).toBe(0);
});
