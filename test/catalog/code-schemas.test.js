import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { withDescription } from '../../src/authoring/packages/with-description.js';
import { BackgroundBuilds } from '../../src/build/background-builds.js';
import { signInEntry, signInFiles } from '../../src/catalog/code-schemas/signs.js';
import { runCli } from '../support/cli.js';
import { makeProject, ROOT, skill, writeFiles } from '../support/project.js';
import { OPERATOR, openProject } from '../support/runtime.js';
import { openYard } from '../support/yard.js';
import { open, until } from './open.js';

// The real zod, as one file of the project, so that no registry is needed.
const ZOD = buildSync({
  stdin: { contents: "export { z } from 'zod';", resolveDir: ROOT },
  bundle: true,
  format: 'esm',
  minify: true,
  write: false,
}).outputFiles[0].text;
const typed = (id, code, manifest) => skill(id, `import { z } from '../../zod.mjs';\n${code}`, manifest);
const RUN = 'export default (input) => input;';

const PAY = `import { cents } from '../../cents.mjs';
export const inputSchema = z.object({
  cents: cents.refine(async (n) => n !== 13, 'Unlucky'),
  code: z.string().transform((text) => text.toUpperCase()).optional(),
  key: z.string().default(() => crypto.randomUUID()),
});
export const outputSchema = z.object({ cents: z.number().refine((n) => n !== 7, 'Seven'), key: z.string(), code: z.string().default('none') });
export default (input) => ({ ...input, extra: true });`;
const cents = (max) => ({ 'cents.mjs': `import { z } from './zod.mjs'; export const cents = z.int().max(${max});` });

test('exported schemas validate, run in the guest, follow edits, and are read once', async () => {
  const dir = makeProject({ 'zod.mjs': ZOD }, cents(100), typed('pay', PAY));
  const { yard } = await openYard(dir);
  expect((await yard.call('pay', { cents: 'minus five' })).error.code).toBe('INVALID_INPUT');
  const first = await yard.call('pay', { cents: '5', code: 'eur' });
  expect(first.output).toEqual({ cents: 5, code: 'EUR', key: expect.any(String) });
  const second = await yard.call('pay', { cents: 5 });
  expect(second.output.code).toBe('none');
  expect(second.output.key).not.toBe(first.output.key);
  const refused = await yard.call('pay', { cents: 13 });
  expect(refused.error).toMatchObject({ code: 'INVALID_INPUT', details: { problems: [{ path: 'cents' }] } });
  expect(refused.error.message).toContain('Unlucky');
  expect((await yard.call('pay', { cents: 7 })).error.message).toMatch(/output.*cents is refused: Seven/);
  const shown = await yard.show('pay');
  expect(shown.input_schema.required).toEqual(['cents']);
  expect(shown.input_schema.properties.key).toEqual({ type: 'string' });

  writeFiles(dir, cents(1000));
  await until(async () => expect((await yard.show('pay')).input_schema?.properties.cents.maximum).toBe(1000));
  // An edit that does not load leaves the last good code, with its schema.
  writeFiles(dir, typed('pay', `${PAY}\nthrow new Error('half saved');`));
  await until(async () => expect(JSON.stringify(await yard.show('pay'))).toContain('half saved'));
  expect((await yard.call('pay', { cents: 500 })).ok).toBe(true);
  writeFiles(dir, typed('pay', PAY));
  await until(async () => expect((await yard.show('pay')).problems).toBeUndefined());
  await yard.close();

  // This catalog has no sandbox.
  expect((await open(dir)).entry('pay').skill.manifest.input_schema.properties.cents.maximum).toBe(1000);
  writeFiles(dir, cents(9));
  expect((await open(dir)).entry('pay')).toMatchObject({ pending: true, skill: undefined });
});

test('a schema that cannot serve breaks only its skill, and says why', async () => {
  const tool = "inputSchema: { type: 'object', properties: { n: { type: 'integer', default: 2 } } }";
  const hosts = { network_policy: { allowed_hosts: ['127.0.0.1'] } };
  const { yard } = await openYard(
    makeProject(
      { 'zod.mjs': ZOD },
      typed('date', `export const inputSchema = z.object({ a: z.object({ when: z.date().optional() }) }); ${RUN}`),
      skill('both', `export const inputSchema = {}; ${RUN}`, { input_schema: { type: 'object' } }),
      skill('asks', `export default { ${tool}, needsApproval: true, execute() {} };`),
      skill('hidden', "export default Object.fromEntries([['input' + 'Schema', {}], ['execute', () => 1]]);"),
      skill('online', `await fetch('http://127.0.0.1:9/'); export const inputSchema = {}; ${RUN}`, hosts),
      skill(
        'tool',
        `module.exports = { description: 'From code.', ${tool},
          async *execute({ n }, { toolCallId, messages, abortSignal }) { yield 0; yield [n, typeof toolCallId, messages, abortSignal.aborted]; } };`,
        { description: undefined },
      ),
      {
        'skills/flow/skill.yaml':
          'id: flow\ndescription: A flow.\nsteps:\n  - { id: a, skill: tool, input: { nope: 1 } }\n',
      },
    ),
  );
  expect((await yard.call('tool', {})).output).toEqual([2, 'string', [], false]);
  expect((await yard.show('tool')).description).toBe('From code.');
  const reasons = {
    date: /"a\.when" of the input has the type "date".*z\.iso\.datetime/,
    both: /both here and in the code/,
    asks: /approval_required: true/,
    hidden: /text does not show/,
    online: /does not load: fetch failed/,
    flow: /nope/,
  };
  for (const [id, reason] of Object.entries(reasons)) expect((await yard.call(id, {})).error.message).toMatch(reason);
});

test('a skill that never loads holds up no call to another, and is not offered', async () => {
  const { yard } = await openYard(
    makeProject(
      skill('a-stuck', `await new Promise(() => setInterval(() => {}, 1000)); export const inputSchema = {}; ${RUN}`, {
        timeout_ms: 600_000,
      }),
      skill('fine', `export const inputSchema = { type: 'object' }; ${RUN}`),
    ),
  );
  expect((await yard.call('fine', { a: 1 })).output).toEqual({ a: 1 });
  expect((await yard.list()).map(({ status, problems }) => problems ?? status)).toEqual(['loading', 'ready']);
});

const TOOL = (max, more = '') => ({
  'lib/tool.js': `export const tool = { description: 'Counts "things".', execute: ({ n }) => n, ${more}
    inputSchema: { type: 'object', properties: { n: { type: 'integer', maximum: ${max} } } } };`,
});
const COUNT = { 'skills/count/skill.yaml': '\ufeff# Mine.\r\nid: count\r\nentry: ../../lib/tool.js#tool\r\n' };

test('a server that starts from the cache sees an edit to shared code before it has built anything', async () => {
  const dir = makeProject(TOOL(5), COUNT);
  // Files that have only just changed are not trusted to show a second change.
  const written = Date.now();
  await until(() => expect(Date.now()).toBeGreaterThan(written + 50));
  expect(await runCli(dir, ['run', 'count', '--n', '5'])).toMatchObject({ status: 0 });
  // As on a server with so many skills that this one's turn is far off.
  const building = vi.spyOn(BackgroundBuilds.prototype, 'add').mockImplementation(() => {});
  onTestFinished(() => building.mockRestore());
  const { call, runtime } = await openProject(dir);
  const maximum = () => runtime.skills.find(OPERATOR, 'count')?.manifest.input_schema.properties.n.maximum;
  expect(maximum()).toBe(5);
  writeFiles(dir, TOOL(2));
  await until(() => expect(maximum()).toBe(2));
  expect((await call('count', { n: 5 })).error.code).toBe('INVALID_INPUT');
});

test('a tool that has begun to need approval does not run on an earlier reading', async () => {
  const dir = makeProject(TOOL(5), COUNT);
  const written = Date.now();
  await until(() => expect(Date.now()).toBeGreaterThan(written + 50));
  expect(await runCli(dir, ['list'])).toMatchObject({ status: 0 });
  const { call } = await openProject(dir, { longLived: false });
  writeFiles(dir, TOOL(5, 'needsApproval: true,'));
  expect((await call('count', { n: 1 })).error?.message).toContain('approval_required: true');
});

test('a function that the entry names has the schemas of its file, and a tool keeps its own', async () => {
  const schema = (name) => JSON.stringify({ type: 'object', required: [name] });
  const named = (id, entry) => ({ [`skills/${id}/skill.yaml`]: `id: ${id}\ndescription: A.\nentry: ../../${entry}\n` });
  const dir = makeProject(named('js', 'a.js#run'), named('tool', 'a.js#tool'), named('py', 'a.py#run'), {
    'a.js': `export const inputSchema = ${schema('a')}; export const run = () => 1;
      export const tool = { inputSchema: ${schema('b')}, execute: () => 1 };`,
    'a.py': `input_schema = ${schema('a')}\ndef run(input, context):\n    return 1\n`,
  });
  const { call } = await openProject(dir, { longLived: false });
  for (const [id, field] of Object.entries({ js: 'a', tool: 'b', py: 'a' })) {
    expect((await call(id, {})).error?.code, id).toBe('INVALID_INPUT');
    expect(await call(id, { [field]: 1 })).toMatchObject({ output: 1 });
  }
});

test('types, pack and the review of install have what comes from code', async () => {
  const dir = makeProject(TOOL(5), COUNT);
  expect(await runCli(dir, ['types'])).toMatchObject({ status: 0 });
  expect(await runCli(dir, ['types', 'count'])).toMatchObject({ status: 0 });
  expect(readFileSync(join(dir, 'skills/count/.skill.d.ts'), 'utf8')).toContain('n?: number');
  const out = join(dir, 'count.tgz');
  expect(await runCli(dir, ['pack', 'count', '--out', out])).toMatchObject({ status: 0 });
  const installed = await runCli(makeProject(skill('other', RUN)), ['install', out, '--yes']);
  expect(installed.stdout + installed.stderr).toMatch(/description +Counts "things"\./);

  writeFiles(dir, TOOL(5, 'needsApproval: true,'));
  const refused = await runCli(dir, ['pack', 'count', '--out', out]);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('approval_required: true') });
});

test.each(['id: a\ncode: 007', '---\n  id: a\n  code: 007\n...\n', '# {\n{ "id": "a", "code": 007 }'])(
  'a description is added to %j',
  (text) => {
    const added = withDescription(Buffer.from(text), 'One: "two"\n# three').toString();
    expect(parse(added)).toEqual({ ...parse(text), description: 'One: "two"\n# three' });
    expect(added).toContain('007');
    expect(withDescription(Buffer.from(added), 'Other').toString()).toBe(added);
  },
);

test.each([
  [false, 'index.js', 'module.exports = async ({ tool }) => ({ inputSchema: tool.inputSchema });'],
  [false, 'index.ts', 'const inputSchema = z.object({});\nexport default { execute: (i) => inputSchema.parse(i) };'],
  [
    false,
    'index.js',
    "// export const inputSchema = 1\nexport { default } from './lib.js';",
    'export default () => 1;',
  ],
  [true, 'index.js', "export { weather as default } from './lib.js';", 'export const weather = tool({ inputSchema });'],
  [true, 'index.js', "export * from './lib.js'; export default () => 1;", 'export const outputSchema = {};'],
  [true, 'index.js', "module.exports = require('./lib.js');", 'exports.inputSchema = {};'],
  [true, 'index.js', 'module.exports = { execute, inputSchema };'],
  [true, 'index.js', 'export { input as inputSchema, run as default };'],
  [true, 'index.js', "export { search as default } from 'tools';"],
  [true, 'index.ts', 'export default class Pay {\n  inputSchema = z.object({});\n  execute() {}\n}'],
  [false, 'main.py', 'import pydantic\ndef execute(input: dict[str, Any], context: Context) -> dict:\n  pass'],
  [false, 'main.py', 'def execute(input: Order, context):\n  pass'],
  [true, 'main.py', 'import pydantic\nasync def execute(\n  input: "Order",\n  context,\n):\n  pass'],
  [true, 'main.py', 'from models import input_schema\ndef execute(input, context):\n  pass'],
])('the sign of a schema is %s in %s: %s', (expected, entry, text, lib = '') => {
  const files = new Map(Object.entries({ [entry]: Buffer.from(text), 'lib.js': Buffer.from(lib) }));
  const sign = signInEntry(entry, text);
  expect(sign === 'named' || (sign === 'possible' && signInFiles(entry, files))).toBe(expected);
});
