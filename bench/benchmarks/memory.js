import { eventually, load } from '../harness/measure.js';
import { privateMb, sandboxPids } from '../harness/proc.js';
import { pidSkill, settings } from '../harness/skills.js';
import { startServer } from '../harness/skillyard.js';

/** Far below the default, only so that the benchmark need not wait. */
const IDLE_MS = 1000;

export default async function memory(bench) {
  const server = await startServer(bench, bench.project(pidSkill('echo'), settings({ limits: { idle_ms: IDLE_MS } })));
  const served = new Set();
  const callers = Array.from({ length: 32 }, server.connect).map(
    (caller) => async () => served.add((await caller.echo('echo')).pid),
  );
  const running = () => sandboxPids(server.pid).filter((pid) => served.has(pid));
  const largest = () => {
    const sizes = running().map(privateMb);
    if (sizes.length === 0) throw new Error('The process that answered is not among the children of the server.');
    return Math.max(...sizes);
  };

  await callers[0]();
  bench.report({ what: "a skill's private memory after one call", value: largest(), unit: 'MB', atMost: 20 });
  await load(callers, bench.size(2000, 300));
  bench.report({ what: "a skill's private memory after load", value: largest(), unit: 'MB', atMost: 20 });

  await eventually(() => running().length === 0, IDLE_MS * 10);
  bench.report({ what: 'processes of an idle skill', value: running().length, atMost: 0 });
  bench.report({ what: 'spare processes of the server', value: sandboxPids(server.pid).length - running().length });
}
