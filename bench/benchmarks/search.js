import { monitorEventLoopDelay } from 'node:perf_hooks';
import { operator } from '../../dist/core/caller.js';
import { openRuntime } from '../../dist/runtime/open-runtime.js';
import { seededRandom } from '../../test/support/random.js';
import { median, timed } from '../harness/measure.js';
import { skillIds } from '../harness/skills.js';

const VOCABULARY = 20_000;

export default async function search(bench) {
  const count = bench.size(10_000, 300);
  const words = wordSource(seededRandom('search'));
  const dir = bench.project(...skillIds(count).map((id) => skillFiles(id, words)));
  const runtime = await openRuntime({ dir, log: () => {}, longLived: false });
  bench.defer(() => runtime.close());
  const find = async (query, caller = operator('library')) => {
    const hits = await runtime.search.find(caller, query);
    if (hits.length === 0) throw new Error(`Nothing was found for "${query}".`);
  };

  const pauses = monitorEventLoopDelay({ resolution: 1 });
  pauses.enable();
  const first = await timed(() => find(words(12)));
  pauses.disable();
  const times = [];
  const newcomers = [];
  for (const query of Array.from({ length: bench.size(1000, 50) }, () => words(12))) {
    times.push(await timed(() => find(query)));
  }
  for (const id of skillIds(bench.size(200, 10))) {
    const query = words(12);
    newcomers.push(await timed(() => find(query, { ...operator('library'), id })));
  }
  const warnings = await timed(() => runtime.search.problemsOf(runtime.skills.callable(operator('library'))));

  bench.report({ what: `${count} skills, median search of 12 words`, value: median(times), unit: 'ms', atMost: 5 });
  bench.report({ what: `${count} skills, the same from a new caller`, value: median(newcomers), unit: 'ms' });
  bench.report({ what: `${count} skills, first search`, value: first, unit: 'ms' });
  bench.report({ what: `${count} skills, longest pause while indexing`, value: pauses.max / 1e6, unit: 'ms' });
  bench.report({ what: `${count} skills, description warnings`, value: warnings, unit: 'ms' });
}

/** Made-up words with the frequencies of real ones (Zipf's law), so that queries meet long lists of skills. */
function wordSource(random) {
  const word = () => `w${Math.floor(VOCABULARY ** random()).toString(36)}x`;
  return (length) => Array.from({ length }, word).join(' ');
}

function skillFiles(id, words) {
  const parameter = () => [words(1), { type: 'string', description: words(8) }];
  const input_schema = { type: 'object', properties: Object.fromEntries(Array.from({ length: 3 }, parameter)) };
  return {
    [`skills/${id}/skill.yaml`]: JSON.stringify({ id, description: words(25), input_schema }),
    [`skills/${id}/index.js`]: 'module.exports = async () => ({});',
  };
}
