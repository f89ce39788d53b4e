import { execFileSync } from 'node:child_process';
import { compareTrials } from '../harness/measure.js';
import { skill, skillIds } from '../harness/skills.js';
import { CLI } from '../harness/skillyard.js';
import { startToFirstResult } from '../harness/start.js';

const CODEBASE = {
  'package.json': JSON.stringify({ type: 'module', dependencies: { zod: '4.6.7' } }),
  'src/helper.ts': 'export const repeat = (text: string) => ({ text });\n',
};

/** Both kinds import zod and build the schema, so that the first call costs the same. Only one exports it. */
function zodSkill(id, exported) {
  const manifest = { entry: `../../src/${id}.ts`, ...(exported && { input_schema: undefined }) };
  const file = `skills/${id}/skill.yaml`;
  return {
    [file]: skill(id, { manifest })[file],
    [`src/${id}.ts`]: `// ${id}
import { z } from 'zod';
import { repeat } from './helper.js';
${exported ? 'export ' : ''}const inputSchema = z.object({ text: z.string() });
export default async (input: z.infer<typeof inputSchema>) => repeat(input.text);
`,
  };
}

export default async function codeSchemas(bench) {
  const many = bench.size(1000, 20);
  const ids = skillIds(many);
  const [fromCode, fromYaml] = [true, false].map((exported) =>
    bench.project(CODEBASE, ...ids.map((id) => zodSkill(id, exported))),
  );
  const plain = bench.project(...ids.map((id) => skill(id)));
  const list = (dir) => {
    const began = performance.now();
    const printed = execFileSync(process.execPath, [CLI, 'list', '--json', '--dir', dir], { maxBuffer: 2 ** 28 });
    if (/"(broken|loading)"/.test(printed)) throw new Error(`A skill is not ready: ${String(printed).slice(0, 1000)}`);
    return performance.now() - began;
  };
  const firstMs = list(fromCode);
  list(fromYaml);
  const rounds = bench.size(7, 3);
  const trial = (dir) => async () => (await startToFirstResult(bench, [CLI, 'mcp', '--dir', dir], 'skill-0')).ms;
  const [code, yaml] = await compareTrials([trial(fromCode), trial(fromYaml)], rounds);
  const [listed, plainListed] = await compareTrials([() => list(fromCode), () => list(plain)], rounds);

  const report = (what, value, more) =>
    bench.report({ what: `${many} zod skills, ${what}`, value, unit: 'ms', ...more });
  report('second start to first result', code, { peer: { name: 'YAML schemas', value: yaml }, atMost: 1.3 });
  report('a later listing', listed, { peer: { name: 'YAML schemas and no imports', value: plainListed }, atMost: 1.3 });
  report('first listing', firstMs);
}
