import { once } from 'node:events';
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { ADMIN_TOKEN } from './cli.js';
import { startLedger } from './ledger.js';
import { until } from './until.js';

export const DOORS = {
  http: (input) => ['/v1/skills/pay/call', { input }],
  mcp: (input) => ['/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'pay', arguments: input } }],
};

function send(url, [path, body]) {
  const headers = {
    authorization: `Bearer ${ADMIN_TOKEN}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  const outgoing = request(url + path, { method: 'POST', headers, agent: false });
  const status = new Promise((resolve) => {
    outgoing.on('error', () => resolve(0));
    outgoing.on('response', (reply) => reply.resume().on('end', () => resolve(reply.statusCode)));
  });
  outgoing.end(JSON.stringify(body));
  return { outgoing, status };
}

/** A ledger for the skill `pay`, and the checks that cut a connection while an effect is in it. */
export async function startResends() {
  let onEffect;
  const ledger = await startLedger(async () => {
    await onEffect?.();
  });
  const effectsOf = (order) => ledger.entries.filter((entry) => entry.order === order).length;

  /** The first call goes to `url`, and the resend to `otherUrl`. The effect ends at the loss, or a little later. */
  async function expectNoDoubles(door, tries, url, otherUrl = url) {
    const effects = [];
    for (let n = 0; n < tries; n++) {
      const order = `${door} ${otherUrl} ${n}`;
      const message = DOORS[door]({ order });
      const first = send(url, message);
      const status = await new Promise((resolve) => {
        onEffect = async () => {
          onEffect = undefined;
          const early = n % 3 === 0;
          if (early) resolve(send(otherUrl, message).status);
          if (early) await sleep(2);
          first.outgoing.destroy();
          if (!early) resolve(send(otherUrl, message).status);
          if (n % 2 === 0) await sleep(5);
        };
      });
      expect(status).toBe(200);
      effects.push(effectsOf(order));
    }
    expect(effects).toEqual(Array(tries).fill(1));
  }

  /** Neither effect ends before both have begun. */
  async function expectBothToRun(door, url, otherUrl = url) {
    const order = `${door} ${otherUrl} twice`;
    let release;
    const both = new Promise((resolve) => (release = resolve));
    onEffect = () => (effectsOf(order) === 2 ? release() : both);
    const statuses = await Promise.all([url, otherUrl].map((to) => send(to, DOORS[door]({ order })).status));
    expect([...statuses, effectsOf(order)]).toEqual([200, 200, 2]);
  }

  /** Four identical calls are under way when one more is sent, just before the first loses its connection. */
  async function expectNoDoubleAmongMany(door, url, otherUrl = url) {
    const order = `${door} ${otherUrl} among many`;
    const message = DOORS[door]({ order, note: 'x'.repeat(5000) });
    let release;
    const released = new Promise((resolve) => (release = resolve));
    onEffect = () => released;
    const [first, ...others] = Array.from({ length: 4 }, () => send(url, message));
    await until(() => effectsOf(order) === 4);
    const resend = send(otherUrl, message);
    await once(resend.outgoing, 'finish');
    await sleep(5);
    first.outgoing.destroy();
    await sleep(5);
    release();
    const statuses = await Promise.all([resend, ...others].map(({ status }) => status));
    expect([...statuses, effectsOf(order)]).toEqual([200, 200, 200, 200, 4]);
  }

  return { ledger, expectNoDoubleAmongMany, expectNoDoubles, expectBothToRun };
}
