import { compareTrials, runNode, timed } from '../harness/measure.js';
import { settings, skill } from '../harness/skills.js';
import { startServer } from '../harness/skillyard.js';

const AT_ONCE = 4;

/** Each call comes to a skill whose last process has ended, so it needs a new one. There are too many for the spares. */
export default async function processStarts(bench) {
  const [count, rounds] = bench.size([60, 5], [20, 1]);
  const ids = Array.from({ length: count }, (_, index) => `skill-${index}`);
  const returns = '{ text: input.text, pid: process.pid }';
  const dir = bench.project(...ids.map((id) => skill(id, { returns })), settings({ limits: { idle_ms: 100 } }));
  const server = await startServer(bench, dir);
  const callers = Array.from({ length: AT_ONCE }, server.connect);
  const served = new Set();
  const callNewProcess = async (id, caller) => {
    const { pid } = await callers[caller].echo(id);
    if (served.has(pid)) throw new Error(`The process of ${id} had not ended.`);
    served.add(pid);
  };
  const rateOf = (start) => async () => {
    const left = ids.values();
    const work = async (_, caller) => {
      for (const id of left) await start(id, caller);
    };
    return (count * 1000) / (await timed(() => Promise.all(callers.map(work))));
  };
  const pause = () => new Promise((resolve) => setTimeout(resolve, 400));
  const trials = [rateOf(callNewProcess), rateOf(() => runNode(['--eval', '']))];
  const [value, bare] = await compareTrials(
    trials.map((trial) => () => pause().then(trial)),
    rounds,
  );
  const peer = { name: 'bare Node', value: bare };
  bench.report({ what: 'new sandbox processes that answer a call', value, unit: '/s', peer, atLeast: 0.6 });
}
