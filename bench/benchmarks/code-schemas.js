import { execFileSync } from 'node:child_process';
import { compareTrials } from '../harness/measure.js';
import { skill, skillIds } from '../harness/skills.js';
import { CLI } from '../harness/skillyard.js';
import { startToFirstResult } from '../harness/start.js';

const PACKAGE = JSON.stringify({ dependencies: { zod: '4.6.7' } });

/** Both kinds import zod and build the schema, so that the first call costs the same. Only one exports it. */
function zodSkill(id, exported) {
  return {
    ...skill(id, { manifest: exported ? { input_schema: undefined } : {} }),
    [`skills/${id}/package.json`]: PACKAGE,
    [`skills/${id}/index.js`]: `// ${id}
import { z } from 'zod';
${exported ? 'export ' : ''}const inputSchema = z.object({ text: z.string() });
export default async (input) => ({ text: input.text });
`,
  };
}

export default async function codeSchemas(bench) {
  const many = bench.size(1000, 20);
  const [fromCode, fromYaml] = [true, false].map((exported) =>
    bench.project(...skillIds(many).map((id) => zodSkill(id, exported))),
  );
  const list = (dir) => {
    const began = performance.now();
    const printed = execFileSync(process.execPath, [CLI, 'list', '--json', '--dir', dir], { maxBuffer: 2 ** 28 });
    if (printed.includes('"broken"')) throw new Error(`A skill is broken: ${printed.toString().slice(0, 1000)}`);
    return performance.now() - began;
  };
  const firstMs = list(fromCode);
  list(fromYaml);
  const trial = (dir) => async () => (await startToFirstResult(bench, [CLI, 'mcp', '--dir', dir], 'skill-0')).ms;
  const [code, yaml] = await compareTrials([trial(fromCode), trial(fromYaml)], bench.size(5, 3));

  const peer = { name: 'YAML schemas', value: yaml };
  bench.report({
    what: `${many} zod skills, second start to first result`,
    value: code,
    unit: 'ms',
    peer,
    atMost: 1.3,
  });
  bench.report({ what: `${many} zod skills, first listing`, value: firstMs, unit: 'ms' });
}
