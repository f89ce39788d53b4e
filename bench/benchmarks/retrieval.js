import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { operator } from '../../dist/core/caller.js';
import { openRuntime } from '../../dist/runtime/open-runtime.js';
import { EMBEDDING_MODULES, hasSet, MODEL, readSet } from '../../test/search/retrieval-sets.js';
import { settings, writeFiles } from '../harness/skills.js';

/** The hybrid must reach its own target where there is one, and else what word search scored. */
const TARGETS = { toole: { words: 0.54, hybrid: 0.68 }, bfcl: { words: 0.83, hybrid: 0.85 }, zh: { words: 0.95 } };

export default async function retrieval(bench) {
  for (const [name, target] of Object.entries(TARGETS)) {
    if (!hasSet(name)) {
      bench.report({ what: `${name}: skipped, the data is absent` });
      continue;
    }
    const { files, queries } = readSet(name);
    const dir = bench.project(files);
    const words = await ndcg(dir, queries);
    bench.report({ what: `${name}, nDCG@5 by words`, value: words, atLeast: target.words });

    const obstacle = bench.size(!EMBEDDING_MODULES && 'test/optional/embeddings is not installed', 'a quick run');
    if (obstacle) {
      bench.report({ what: `${name}, hybrid: skipped, ${obstacle}` });
      continue;
    }
    symlinkSync(EMBEDDING_MODULES, join(dir, 'node_modules'));
    writeFiles(dir, settings({ search: { embedder: { model: MODEL } } }));
    bench.report({ what: `${name}, nDCG@5 hybrid`, value: await ndcg(dir, queries), atLeast: target.hybrid ?? words });
  }
}

async function ndcg(dir, file) {
  const runtime = await openRuntime({ dir, log: () => {}, longLived: false });
  try {
    return (await runtime.search.evaluate(operator('library'), { file })).search.ndcg_at_5;
  } finally {
    await runtime.close();
  }
}
