import fc from 'fast-check';
import { expect, test } from 'vitest';
import { streamPair } from '../../src/egress/stream-pair.js';
import { createTunnel } from '../../src/egress/tunnel.js';
import { runs } from '../properties/runs.js';
import { skill } from '../support/project.js';
import { startProject } from '../support/runtime.js';
import { sometimesMutated, turns, withinTurns } from './inputs.js';

const junk = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom(-1, 0.5, 2 ** 53, '__proto__', { toString: 0 }));
const usually = (arbitrary, weight = 4) => fc.oneof({ arbitrary, weight }, junk);
const oneOf = (...values) => usually(fc.constantFrom(...values));

/** It writes the given lines to its channel. The host numbers its requests in order, and the first is `load`. */
const FORGER = `let id = 1;
module.exports = async ({ lines }, { cache }) => {
  require('fs').writeSync(3, lines.replaceAll('"THIS_CALL"', ++id));
  await cache.get('heard');
  return 'unharmed';
};`;

test('whatever a guest says, its call ends with an answer or a plain failure, and other calls go on', async () => {
  const manifest = { side_effect: false, retry_policy: { max_attempts: 1 }, circuit_breaker: { min_calls: 10_000 } };
  const { call } = await startProject(skill('forger', FORGER, manifest), skill('other', 'module.exports = () => 1;'));
  const [own, text] = [oneOf('THIS_CALL'), usually(fc.string())];
  const thrown = fc.record({
    kind: oneOf('error', 'invalid-input', 'network-denied', 'too-large', 'dependency', 'out-of-memory'),
    message: text,
    stack: text,
    dependency: text,
    retryable: junk,
    issues: usually(fc.array(usually(fc.record({ path: usually(fc.array(junk)), message: text })), { maxLength: 2 })),
  });
  const params = fc.record({
    call: own,
    level: oneOf('info'),
    done: oneOf(1),
    share: oneOf(0.1),
    stream: oneOf(1),
    ttlSeconds: oneOf(1),
    message: text,
    key: text,
    value: text,
    ref: text,
    data: text,
    event: text,
    audience: text,
    skill: oneOf('other'),
    input: junk,
    thrown: usually(thrown),
  });
  const files = ['describe', 'open', 'read', 'create', 'write', 'finish', 'close'].map((name) => `file.${name}`);
  const requests = ['cache.get', 'cache.set', 'cache.delete', 'invoke', 'emit', 'token', 'constructor', ...files];
  const message = fc.oneof(
    { arbitrary: fc.record({ id: fc.constant(-1), method: fc.constantFrom(...requests), params }), weight: 8 },
    {
      arbitrary: fc.record({ method: fc.constantFrom('log', 'progress', 'heap', 'began', 'aborted'), params }),
      weight: 4,
    },
    fc.record({ method: fc.constantFrom('declined', 'ready', 'exiting'), params }),
    fc.record({ id: own, result: usually(fc.record({ output: junk, ms: oneOf(1) })) }),
    fc.record({ id: own, error: fc.record({ data: usually(thrown) }) }),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(message, { minLength: 1, maxLength: 6 }), async (messages) => {
      const lines = messages.map((each) => `${JSON.stringify({ jsonrpc: '2.0', ...each })}\n`).join('');
      const { ok, error } = await call('forger', { lines });
      if (!ok)
        expect(error.code, error.message).toMatch(/^(PROCESS_|SKILL_EXECUTION|INVALID_INPUT|NETWORK_DENIED|TOO_LARGE)/);
      expect((await call('other')).output).toBe(1);
    }),
    runs(8),
  );
});

test('the tunnel connects only to an allowed host, refuses bad messages by name, and leaves nothing open', async () => {
  const rarely = (arbitrary) => usually(arbitrary, 60);
  const host = fc.oneof(
    fc.constant('allowed.test'),
    sometimesMutated(fc.constant('allowed.test'), Array.from('.@:/[%*\0')),
  );
  const message = fc.record({
    method: fc.constantFrom(...'connect connect data data end close ack sent heard ended lookup pong'.split(' ')),
    back: fc.nat(1),
    params: fc.record({
      host: rarely(host),
      port: rarely(fc.constantFrom(443, 443, 80)),
      call: rarely(fc.nat(2)),
      token: junk,
      data: rarely(fc.base64String()),
      code: rarely(fc.constant('EPIPE')),
    }),
    pause: fc.nat(2),
  });
  let connections = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(message, { maxLength: 30, size: 'max' }), async (messages) => {
      const [reached, sockets] = [new Set(), []];
      const connect = async (name, port) => {
        const [socket, server] = streamPair();
        reached.add(`${name}:${port}`);
        sockets.push(socket);
        server.pipe(server);
        return socket;
      };
      const tunnel = createTunnel({
        allowedHosts: ['allowed.test:443'],
        timeoutMs: 60_000,
        mockNetwork: { connect },
        notify: (_, params) => JSON.stringify(params),
        isLive: (call) => call !== 2,
        onRefused: (name) => expect(name).toMatch(/^[\w.?:[\]-]*$/),
      });
      let last = 0;
      try {
        tunnel.receive('net.connect', { id: 0, host: 'allowed.test', port: 443 });
        for (const { method, back, params, pause } of messages) {
          const id = method === 'connect' || method === 'lookup' ? ++last : Math.max(last - back, 0);
          tunnel.receive(`net.${method}`, { ...params, id });
          await turns(pause);
        }
      } catch (error) {
        // A TypeError or a RangeError would be a slip, and no refusal.
        expect(error.constructor, error.stack).toBe(Error);
      }
      tunnel.close();
      await turns(3);
      await withinTurns('every connection to close', () => sockets.every(({ destroyed }) => destroyed));
      expect([...reached].filter((target) => target !== 'allowed.test:443')).toEqual([]);
      connections += sockets.length;
    }),
    runs(100),
  );
  expect(connections).toBeGreaterThan(0);
});
