import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { compareTrials, timeBareNode, until } from '../harness/measure.js';
import { skill, skillIds } from '../harness/skills.js';
import { startServer } from '../harness/skillyard.js';

const SKILLS = 23;
const CALLERS = 4;

/** Skills are copied into a server that is busy with calls to another. */
export default async function copyIn(bench) {
  const ids = skillIds(SKILLS);
  const source = bench.project(...ids.map((id) => skill(id)));
  const dir = bench.project(skill('echo'));
  const [bareMs] = await compareTrials([timeBareNode], bench.size(7, 1));
  const server = await startServer(bench, dir);
  const observer = server.connect();
  await observer.echo('echo');

  const tally = { calls: 0, failed: 0 };
  const count = async (caller, id) => {
    const text = `call ${++tally.calls}`;
    if ((await caller.attempt(id, text)).output?.text !== text) tally.failed++;
  };
  const copied = new AbortController();
  const keepBusy = async (caller) => {
    while (!copied.signal.aborted) await count(caller, 'echo');
  };
  const copy = async () => {
    const start = performance.now();
    cpSync(join(source, 'skills'), join(dir, 'skills'), { recursive: true });
    await until(async () => {
      const { items } = await observer.get('/v1/skills');
      return ids.every((id) => items.some((item) => item.id === id && item.status === 'ready'));
    }, 'the skills to be listed');
    const listedMs = performance.now() - start;
    await Promise.all(ids.map((id) => count(server.connect(), id)));
    return { listedMs, answeredMs: performance.now() - start };
  };
  const busy = Array.from({ length: CALLERS }, server.connect).map(keepBusy);
  const [{ listedMs, answeredMs }] = await Promise.all([copy().finally(() => copied.abort()), ...busy]);

  const peer = { name: 'bare Node', value: bareMs };
  bench.report({ what: `${SKILLS} new skills are listed`, value: listedMs, unit: 'ms', atMost: 1200 });
  bench.report({ what: `${SKILLS} new skills have answered`, value: answeredMs, unit: 'ms', peer, atMost: 60 });
  bench.report({ what: `failed calls, of ${tally.calls}`, value: tally.failed, atMost: 0 });
}
