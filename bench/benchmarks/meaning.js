import { ok } from 'node:assert';
import { existsSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { EMBEDDING_MODULES, MODEL } from '../../test/search/retrieval-sets.js';
import { callersOf, compareDoors, MCP_HTTP, mcpHttpDoor } from '../harness/doors.js';
import { eventually, timed } from '../harness/measure.js';
import { DOWNLOADS } from '../harness/peers.js';
import { settings, skill, skillIds } from '../harness/skills.js';
import { openLibrary, startServer } from '../harness/skillyard.js';

const MODELS = join(DOWNLOADS, 'models');
const BASELINE = 'the model in process';
/** The query shares no word with the skill that it must find, so words alone cannot pass the check. */
const WANTED = { id: 'weather', description: 'Tells the weather: rain, wind and temperature.' };
const queryOf = (number) => `umbrella needed tomorrow? drizzle sunshine ${number}x`;
const ACTIONS = ['Lists', 'Creates', 'Deletes', 'Updates', 'Exports', 'Approves', 'Archives'];
const THINGS = ['invoices', 'tickets', 'commits', 'contracts', 'payments', 'employees', 'orders', 'reports', 'leads'];

/** Search with a local model, beside that model alone in this process, with one thread and a scan of all vectors. */
export default async function meaning(bench) {
  if (!EMBEDDING_MODULES) return bench.report({ what: 'skipped, test/optional/embeddings is not installed' });
  const embed = await loadModel();
  for (const [, count] of bench.chosen({ small: 20, large: bench.size(1000, 200) })) {
    const skills = [...skillIds(count - 1).map(described), WANTED];
    const vectors = [];
    const baseline = await timed(async () => {
      for (const { id, description } of skills) vectors.push(await embed(`${id}: ${description}`));
    });
    const scan = async (_tool, { query }) => {
      const asked = await embed(query);
      const scores = vectors.map((vector) => vector.reduce((sum, value, at) => sum + value * asked[at], 0));
      return [skills[scores.indexOf(Math.max(...scores))]];
    };

    const dir = bench.project(
      settings({ mcp: { tools: 'search' }, search: { embedder: { model: join(MODELS, MODEL) } } }),
      ...skills.map(({ id, description }) => skill(id, { manifest: { description } })),
    );
    symlinkSync(EMBEDDING_MODULES, join(dir, 'node_modules'));
    const { yard } = await openLibrary(bench, dir);
    const indexing = await timed(() => untilFound(() => yard.search(queryOf(0))));
    const peer = { name: `${BASELINE}, already loaded`, value: baseline };
    bench.report({ what: `${count} skills, loading the model and embedding all`, value: indexing, unit: 'ms', peer });

    const server = await startServer(bench, dir);
    const { get } = server.connect();
    const mcp = (await mcpHttpDoor(bench, server))();
    const searches = {
      [MCP_HTTP]: async (query) => JSON.parse(await mcp('FindSkills', { query })).skills,
      HTTP: async (query) => (await get(`/v1/search?q=${encodeURIComponent(query)}`)).items,
      library: (query) => yard.search(query),
    };
    await untilFound(() => searches.HTTP(queryOf(0)));
    const work = { input: (number) => ({ query: queryOf(number) }), check: checkHits };
    const ours = Object.entries(searches).map(([door, search]) => ({
      door,
      callers: callersOf(
        () =>
          (_tool, { query }) =>
            search(query),
        1,
        work,
      ),
    }));
    const peers = [{ name: BASELINE, callers: callersOf(() => scan, 1, work) }];
    await compareDoors(bench, `${count} skills, searches`, ours, peers);
    await server.stop();
  }
}

async function loadModel() {
  const { pipeline } = createRequire(join(EMBEDDING_MODULES, '/'))('@huggingface/transformers');
  const session_options = { intraOpNumThreads: 1, interOpNumThreads: 1 };
  // Given by its name, even a cached model is looked up at the hub.
  const model = existsSync(join(MODELS, MODEL, 'onnx')) ? join(MODELS, MODEL) : MODEL;
  const extract = await pipeline('feature-extraction', model, { dtype: 'q8', cache_dir: MODELS, session_options });
  return async (text) => (await extract(text, { pooling: 'mean', normalize: true })).data;
}

function described(id, index) {
  const [action, thing] = [ACTIONS[index % ACTIONS.length], THINGS[index % THINGS.length]];
  return { id, description: `${action} the ${thing} of department ${index}, filtered by their owner and status.` };
}

function checkHits(hits) {
  ok(hits[0]?.id === WANTED.id, `Found ${JSON.stringify(hits)}`);
}

/** A search waits only so long for the skills to be embedded, and then answers with what it has. */
async function untilFound(search) {
  if (!(await eventually(async () => (await search())[0]?.id === WANTED.id, 80_000))) checkHits(await search());
}
