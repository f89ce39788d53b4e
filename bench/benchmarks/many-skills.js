import { compareTrials } from '../harness/measure.js';
import { skill, skillIds } from '../harness/skills.js';
import { CLI } from '../harness/skillyard.js';
import { startToFirstResult } from '../harness/start.js';

const FEW = 10;

export default async function manySkills(bench) {
  const many = bench.size(1000, 100);
  const peaks = [];
  const trial = (count) => {
    const args = [CLI, 'mcp', '--dir', bench.project(...skillIds(count).map((id) => skill(id)))];
    return async () => {
      const { ms, peakMb } = await startToFirstResult(bench, args, 'skill-0');
      if (count === many) peaks.push(peakMb);
      return ms;
    };
  };
  // The round that does not count is each project's first start.
  const [large, small] = await compareTrials([trial(many), trial(FEW)], bench.size(3, 1));

  const peer = { name: `${FEW} skills`, value: small };
  bench.report({ what: `${many} skills, second start to first result`, value: large, unit: 'ms', peer, atMost: 2 });
  bench.report({ what: `${many} skills, the host's peak memory`, value: Math.max(...peaks), unit: 'MB', atMost: 200 });
}
