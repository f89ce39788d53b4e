import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { seededRandom } from '../../test/support/random.js';
import { writeFiles } from '../harness/skills.js';
import { eventually } from './client.js';
import { editionOf } from './project.js';

/** A slow machine gets fewer turns, not a queue that grows. */
const AT_ONCE = 4;
const KEYS = 50;

/** What callers and authors do: `[times a second, act, most at once]`. An act throws unless it gets the answer that it should. */
export function activities(client, dir, leaps) {
  const echoes = async (id, text, options) => {
    const result = await client.call(id, { text }, options);
    assert.equal(result.output?.text, text, JSON.stringify(result));
  };
  const fails = (id, text, code) => client.fails(id, { text }, code);
  const overMcp = async (name, text) => {
    const reply = await client.mcp('tools/call', { name, arguments: { text } });
    assert.equal(reply.result?.content[0].text, JSON.stringify({ text }), JSON.stringify(reply));
  };
  const publish = (id, text, turn) => {
    writeFiles(dir, editionOf(id, turn));
    return eventually(
      `edition ${turn} of ${id}`,
      async () => (await client.call(id, { text })).output?.edition >= turn,
    );
  };
  const keyed = (key) => echoes('effect', key, { headers: { 'idempotency-key': key } });

  return {
    http: [5, (text) => echoes('echo', text, { body: { session_id: text } })],
    'http, side effect': [3, (text) => echoes('effect', text)],
    mcp: [4, (text) => overMcp('echo', text)],
    'mcp, side effect': [2, (text) => overMcp('effect', text)],
    nested: [2, (text) => echoes('nested', text)],
    cache: [4, (text) => echoes('cached', text)],
    network: [2, (text) => echoes('network', text)],
    'repeated key': [1, (_text, turn) => keyed(`repeated-${turn % KEYS}`)],
    'new key': [0.5, keyed],
    async: [
      0.5,
      async (text) => {
        const { call_id } = await client.call('effect', { text }, { body: { async: true } });
        const result = await eventually(
          'an async call',
          async () => (await client.json('GET', `/v1/calls/${call_id}`)).result,
        );
        assert.equal(result.output?.text, text, JSON.stringify(result));
      },
    ],
    files: [
      0.5,
      leaps.between(async (text) => {
        const content = text.padEnd(8192);
        const { ref } = await (await client.send('POST', '/v1/files?name=a.txt', content)).json();
        const result = await client.call('copy', { file: ref });
        assert.ok(result.ok, JSON.stringify(result));
        assert.equal(await (await client.send('GET', `/v1/files/${result.output.file}`)).text(), content);
      }),
    ],
    'list, search, scrape': [
      0.2,
      async () => {
        assert.ok((await client.mcp('tools/list', {})).result.tools.length > 0);
        assert.match(await (await client.send('GET', '/v1/search?q=nested')).text(), /"nested"/);
        assert.match(await (await client.send('GET', '/metrics')).text(), /"echo"/);
      },
    ],
    'unknown skill': [1, (text) => fails(text, text, 'SKILL_NOT_FOUND')],
    throw: [1, (text) => fails('throws', text, 'SKILL_EXECUTION_FAILED')],
    crash: [0.1, (text) => fails('crashes', text, 'PROCESS_CRASHED'), 1],
    'crash, side effect': [
      0.05,
      async (text) => {
        // Such a call is kept until a person says what became of it.
        const { call_id } = await fails('crashes-midway', text, 'OUTCOME_UNKNOWN');
        const settled = await client.send('POST', `/v1/calls/${call_id}/settle`, '{"outcome":"failed"}');
        assert.equal(settled.status, 200, await settled.text());
      },
      1,
    ],
    'out of memory': [0.03, (text) => fails('hoards', text, 'PROCESS_OOM'), 1],
    'timeout, spinning': [0.05, (text) => fails('spins', text, 'TIMEOUT'), 1],
    'timeout, waiting': [0.1, (text) => fails('hangs', text, 'TIMEOUT'), 1],
    'caller leaves': [
      0.1,
      (text) =>
        assert.rejects(client.call('hangs', { text }, { signal: AbortSignal.timeout(100) }), { name: 'TimeoutError' }),
    ],
    edit: [0.15, (text, turn) => publish('edited', text, turn)],
    'broken edit': [
      0.05,
      async (text, turn) => {
        await publish('mended', text, turn);
        writeFiles(dir, { 'skills/mended/index.js': `throw new Error('${text}');` });
        await eventually('a broken edit to show', async () => {
          await echoes('mended', text);
          return JSON.stringify(await client.json('GET', '/v1/skills/mended')).includes(text);
        });
      },
      1,
    ],
    'add and remove': [
      0.2,
      async (text, turn) => {
        const id = `passing-${turn}`;
        await publish(id, text, turn);
        rmSync(join(dir, 'skills', id), { recursive: true });
        await eventually(
          `${id} to go`,
          async () => (await client.call(id, { text })).error?.code === 'SKILL_NOT_FOUND',
        );
      },
    ],
  };
}

/** Runs each activity at seeded moments until `signal` aborts. `tally` fills with `{ done, wrong, firstError }` by name. */
export function startLoad(all, { seed, signal }) {
  const tally = {};
  const loops = Object.entries(all).map(async ([name, [perSecond, act, atOnce = AT_ONCE]], index) => {
    const random = seededRandom(`${seed}:${name}`);
    const counts = (tally[name] = { done: 0, wrong: 0 });
    const running = new Set();
    for (let turn = 1; !signal.aborted; turn++) {
      await delay((2000 * random()) / perSecond, undefined, { signal }).catch(() => {});
      if (signal.aborted || running.size >= atOnce) continue;
      const acting = act(`t${index}-${turn}`, turn)
        .then(
          () => counts.done++,
          (error) => {
            counts.wrong++;
            counts.firstError ??= error.message;
          },
        )
        .finally(() => running.delete(acting));
      running.add(acting);
    }
    await Promise.all(running);
  });
  return { tally, ended: Promise.all(loops) };
}
