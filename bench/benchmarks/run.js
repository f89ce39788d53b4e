import { compareTrials, runNode, timeBareNode, timed } from '../harness/measure.js';
import { skill } from '../harness/skills.js';
import { CLI, checkEcho } from '../harness/skillyard.js';

export default async function run(bench) {
  const args = [CLI, 'run', 'echo', '--text', 'hello', '--dir', bench.project(skill('echo'))];
  const timeRun = () => timed(async () => checkEcho(JSON.parse((await runNode(args)).stdout), 'hello'));
  const [ours, bare] = await compareTrials([timeRun, timeBareNode], bench.size(21, 1));
  const peer = { name: 'bare Node', value: bare };
  bench.report({ what: '"skillyard run", whole process', value: ours, unit: 'ms', peer, atMost: 8 });
}
