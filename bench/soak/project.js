import { stringify } from 'yaml';
import { settings, skill } from '../harness/skills.js';
import { AUDIENCE } from './mock.js';

/** Far below the defaults, so that every store fills and is pruned within the first third. */
function soakSettings({ mockHost, expireHours }) {
  const folders = { folders: { code: 'server' } };
  return {
    call_log: { max_calls: 1000 },
    audit: { retention_days: 30 },
    files: { expire_hours: expireHours },
    secrets: { session_ms: expireHours * 3_600_000, names: { KEY: { uses_per_hour: 100 } } },
    telemetry: { metrics_skills: 50 },
    limits: { processes: 20, idle_ms: 10_000, cache_bytes: 65_536 },
    roles: { visitor: { allow: ['common', 'sealed', 'shell', 'server'] } },
    access: {
      oidc: {
        issuer: `http://${mockHost}`,
        jwks_url: `http://${mockHost}/keys`,
        audience: AUDIENCE,
        default_role: 'visitor',
      },
    },
    skills: { server: folders, 'server-faulty': folders },
  };
}

/** An open breaker would keep the faults from happening. */
export const FAULTY = { retry_policy: { max_attempts: 1 }, circuit_breaker: { min_calls: 10_000 } };

export function projectFiles(options) {
  const { mockHost } = options;
  const file = { type: 'object', properties: { file: { type: 'string', format: 'file' } } };
  return {
    ...settings(soakSettings(options)),
    ...skill('echo'),
    ...skill('effect', { manifest: { side_effect: true } }),
    ...skill('common', { manifest: { side_effect: true, isolation: 'shared' } }),
    ...coded(
      'sealed',
      `const key = context.secrets.KEY;
       const request = { method: 'POST', body: input.text, headers: { authorization: key } };
       const reply = await fetch('http://${mockHost}' + input.path, request).catch(() => {});
       if (!reply) return { failed: true };
       return { backwards: [key, await reply.text()].map((text) => [...text].reverse().join('')) };`,
      { required_secrets: ['KEY'], network_policy: { allowed_hosts: [mockHost] } },
    ),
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

export function coded(id, body, manifest = {}) {
  return {
    [`skills/${id}/index.js`]: `module.exports = async (input, context) => { ${body} };\n`,
    [`skills/${id}/skill.yaml`]: stringify({ id, description: `The ${id} skill.`, side_effect: false, ...manifest }),
  };
}
