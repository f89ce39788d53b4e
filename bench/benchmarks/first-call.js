import { setTimeout as delay } from 'node:timers/promises';
import { median, timeBareNode, timed, until } from '../harness/measure.js';
import { sandboxPids } from '../harness/proc.js';
import { pidSkill, settings, skillIds } from '../harness/skills.js';
import { startServer } from '../harness/skillyard.js';

/** Between calls, so that the server has replaced the spare process that the last one took. */
const PAUSE_MS = 250;

export default async function firstCall(bench) {
  const ids = skillIds(bench.size(7, 2));
  const dir = bench.project(pidSkill('warm-up'), ...ids.map(pidSkill), settings({ limits: { idle_ms: 500 } }));
  const server = await startServer(bench, dir);
  const caller = server.connect();
  for (let call = 0; call < 100; call++) await caller.echo('warm-up');

  const served = new Set();
  for (const state of ['was never called', 'is idle again']) {
    await until(() => !sandboxPids(server.pid).some((pid) => served.has(pid)), 'the skills to fall idle');
    const calls = [];
    const starts = [];
    for (const id of ids) {
      await delay(PAUSE_MS);
      starts.push(await timeBareNode());
      calls.push(await timed(async () => served.add((await caller.echo(id)).pid)));
    }
    const peer = { name: 'bare Node', value: median(starts) };
    bench.report({ what: `call to a skill that ${state}`, value: median(calls), unit: 'ms', peer, atMost: 0.5 });
  }
}
