import { stringify } from 'yaml';
import { settings, skill } from '../harness/skills.js';

/** Far below the defaults, so that every store fills and is pruned within the first minutes. */
export const RETENTION = {
  call_log: { max_calls: 2000 },
  files: { expire_hours: 0.02 },
  limits: { processes: 16, idle_ms: 10_000, cache_bytes: 262_144 },
};

/** An open breaker would keep the faults from happening. */
const FAULTY = { retry_policy: { max_attempts: 1 }, circuit_breaker: { min_calls: 10_000 } };

export function projectFiles(mockHost) {
  const file = { type: 'object', properties: { file: { type: 'string', format: 'file' } } };
  return {
    ...settings(RETENTION),
    ...skill('echo'),
    ...skill('effect', { manifest: { side_effect: true } }),
    ...coded('nested', `return context.invoke('echo', input);`, { dependencies: ['echo'] }),
    ...coded('cached', `await context.cache.set(input.text, 'x'.repeat(500), 3600); return input;`),
    ...coded(
      'network',
      `return { text: await (await fetch('http://${mockHost}', { method: 'POST', body: input.text })).text() };`,
      {
        network_policy: { allowed_hosts: [mockHost] },
      },
    ),
    ...coded(
      'copy',
      `const copy = context.files.create({ name: 'copy.txt' });
       await require('node:stream/promises').pipeline(context.files.open(input.file), copy);
       return { file: copy.ref };`,
      { input_schema: file },
    ),
    ...coded('throws', `console.log(input.text); throw new Error(input.text);`, FAULTY),
    ...coded('crashes', `process.exit(3);`, FAULTY),
    ...coded('crashes-midway', `process.exit(3);`, { ...FAULTY, side_effect: true }),
    ...coded('hoards', `for (const all = []; ; ) all.push(new Array(100_000).fill(0.5));`, {
      ...FAULTY,
      limits: { memory_mb: 32 },
    }),
    ...coded('spins', `for (;;);`, { ...FAULTY, timeout_ms: 100 }),
    ...coded('hangs', `await new Promise(() => {});`, { ...FAULTY, timeout_ms: 300 }),
  };
}

/** Code, schema and description all differ for each `edition`, so that no cache has seen them. */
export function editionOf(id, edition) {
  const input_schema = { type: 'object', properties: { text: { type: 'string', pattern: `^(?:t|e${edition})` } } };
  return coded(id, `return { text: input.text, edition: ${edition} };`, {
    description: `Edition e${edition}.`,
    input_schema,
  });
}

function coded(id, body, manifest = {}) {
  return {
    [`skills/${id}/index.js`]: `module.exports = async (input, context) => { ${body} };\n`,
    [`skills/${id}/skill.yaml`]: stringify({ id, description: `The ${id} skill.`, side_effect: false, ...manifest }),
  };
}
