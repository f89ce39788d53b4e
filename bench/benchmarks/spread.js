import { timed } from '../harness/measure.js';
import { peakResidentMb, sandboxPids } from '../harness/proc.js';
import { settings, skill, skillIds } from '../harness/skills.js';
import { startServer } from '../harness/skillyard.js';

const GROWTH = 10;
/** One skill in this many is called. */
const STRIDE = 20;
const CALLERS = 8;

/** Ten times the skills and ten times the calls may cost at most ten times as much. */
export default async function spread(bench) {
  const count = bench.size(10_000, 400);
  const cap = bench.size(64, 8);
  const small = await measure(bench, count / GROWTH, cap);
  const large = await measure(bench, count, cap);

  const linear = (what, figure, unit) => {
    const peer = { name: `${count / GROWTH} skills`, value: small[figure] };
    bench.report({ what: `${count} skills, ${what}`, value: large[figure], unit, peer, atMost: GROWTH });
  };
  linear('first start', 'startMs', 'ms');
  linear(`calls to ${count / STRIDE} of them`, 'callsMs', 'ms');
  linear("the host's peak memory", 'peakMb', 'MB');
  bench.report({ what: 'most sandbox processes seen at once', value: large.processes, atMost: cap });
}

async function measure(bench, count, cap) {
  const ids = skillIds(count);
  const dir = bench.project(settings({ limits: { processes: cap } }), ...ids.map((id) => skill(id)));
  let server;
  const startMs = await timed(async () => (server = await startServer(bench, dir)));

  let processes = 0;
  const sample = () => (processes = Math.max(processes, sandboxPids(server.pid).length));
  const sampler = setInterval(sample, 100);
  bench.defer(() => clearInterval(sampler));
  const waiting = ids.filter((_, index) => index % STRIDE === 0);
  const work = async (caller) => {
    while (waiting.length > 0) await caller.echo(waiting.pop());
  };
  const callsMs = await timed(() => Promise.all(Array.from({ length: CALLERS }, server.connect).map(work)));
  clearInterval(sampler);
  sample();

  const peakMb = peakResidentMb(server.pid);
  await server.stop();
  return { startMs, callsMs, peakMb, processes };
}
