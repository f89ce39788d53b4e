import { compareTrials } from '../harness/measure.js';
import { peer } from '../harness/peers.js';
import { skill } from '../harness/skills.js';
import { CLI } from '../harness/skillyard.js';
import { startToFirstResult } from '../harness/start.js';

export default async function mcpStart(bench) {
  const servers = [[CLI, 'mcp', '--dir', bench.project(skill('echo'))], [peer('sdk-stdio')]];
  const [ours, sdk] = await compareTrials(
    servers.map((args) => async () => (await startToFirstResult(bench, args, 'echo')).ms),
    bench.size(5, 1),
  );
  bench.report({
    what: 'start to first result',
    value: ours,
    unit: 'ms',
    peer: { name: 'SDK', value: sdk },
    atMost: 1.5,
  });
}
