import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { addSkills, furnish } from '../../src/authoring/scaffold/add-skills.js';
import { skillFromFunction } from '../../src/authoring/scaffold/from-function/from-function.js';
import { initProject } from '../../src/authoring/scaffold/init-project.js';
import { findSkills } from '../../src/authoring/scaffold/project-skills.js';
import { refreshTypes } from '../../src/authoring/scaffold/skill-types.js';
import { skillFromTemplate } from '../../src/authoring/scaffold/templates.js';
import { checkManifest } from '../../src/kinds/kinds.js';
import { loadEditorSchemas } from '../../src/runtime/editor-schemas.js';
import { makeProject, ROOT, writeFiles } from '../support/project.js';
import { openProject } from '../support/runtime.js';

test("the editor's schemas take real files and refuse slips", async () => {
  const dir = makeProject();
  initProject(dir, await loadEditorSchemas());
  const [skill, settings] = ['skill', 'skillyard'].map((name) =>
    new Ajv({ strict: false, validateFormats: false }).compile(
      JSON.parse(readFileSync(join(dir, `.skillyard/schemas/${name}.json`), 'utf8')),
    ),
  );
  const examples = join(ROOT, 'examples');
  const manifests = (await findSkills(examples))
    .map(({ folder }) => join(examples, folder, 'skill.yaml'))
    .filter(existsSync);
  expect(manifests.length).toBeGreaterThan(5);
  for (const path of manifests) expect(skill(parse(readFileSync(path, 'utf8'))), path).toBe(true);
  const least = { id: 'a', description: 'b' };
  expect(skill({ ...least, 'x-own': 1, version: 1.1, triggers: ['order.placed'] })).toBe(true);
  for (const slip of [{ timeout: 1 }, { id: 'A' }, { limits: { memory_mb: 1 } }])
    expect(skill({ ...least, ...slip })).toBe(false);
  for (const root of [dir, examples])
    expect(settings(parse(readFileSync(join(root, 'skillyard.yaml'), 'utf8')))).toBe(true);
  expect(settings({ limits: { processes: '${PROCESSES}' } })).toBe(true);
  expect(settings({ limits: { processes: 'many' } })).toBe(false);
});

test('the compiler holds code to the generated types', async () => {
  const dir = makeProject();
  const manifest = stringify({
    id: 'tree',
    description: 'Walks a tree.',
    required_secrets: ['KEY'],
    input_schema: {
      type: 'object',
      required: ['root'],
      $defs: { input: { type: 'object', properties: { kids: { type: 'array', items: { $ref: '#/$defs/input' } } } } },
      properties: {
        root: { $ref: '#/$defs/input' },
        'sort-by': { enum: ['a', 'b'], default: 'a', description: 'Ends a comment */ early' },
        pair: { type: 'array', prefixItems: [{ type: 'integer' }, { type: ['string', 'null'] }], minItems: 1 },
        sums: { type: 'object', additionalProperties: { type: 'number' } },
      },
    },
  });
  const code = `import type { Execute } from './.skill.js';
export const execute: Execute = (input, context) => {
  const order: 'a' | 'b' = input['sort-by'];
  const numbers: (number | undefined)[] = [input.pair?.[0], input.sums?.x, input.root.kids?.[0]?.kids?.length];
  // @ts-expect-error
  input.pair.length;
  // @ts-expect-error
  context.secrets.OTHER;
  // @ts-expect-error
  context.loger;
  return [order, numbers, context.secrets.KEY];
};`;
  const skills = [
    { 'skill.yaml': manifest, 'index.ts': code },
    ...['ts', 'js'].flatMap((kind) => skillFromTemplate(kind, kind)),
  ];
  await addSkills(dir, await Promise.all(skills.map(furnish)));
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(ROOT, join(dir, 'node_modules/skillyard'));
  const compilerOptions = {
    strict: true,
    noEmit: true,
    checkJs: true,
    skipLibCheck: true,
    module: 'preserve',
    types: [],
  };
  writeFiles(dir, { 'tsconfig.json': JSON.stringify({ compilerOptions, include: ['skills/*/index.*'] }) });
  const { stdout, status } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), ['-p', dir], { encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });

  const tree = (await checkManifest(Buffer.from(manifest))).manifest;
  expect(refreshTypes(dir, 'skills/tree', tree, true)).toBe(false);
  writeFiles(dir, { 'skills/tree/.skill.d.ts': '// mine' });
  expect(refreshTypes(dir, 'skills/tree', tree, false)).toBe(false);
  expect(() => refreshTypes(dir, 'skills/tree', tree, true)).toThrow('not written by Skillyard');
});

const SOURCES = {
  'scale.js': `\ufeff/**\r
 * Scales numbers.\r
 * @param {?number} [factor=2] - By how much\r
 * @param {...number} values\r
 * @returns {Promise<Array.<number>>} The products\r
 * @example\r
 * await scale(3, 1, -2); // => [3, -6]\r
 * scale(process.exit(1));\r
 */\r
async function scale(factor, ...values) { return values.map((value) => value * factor); }\r
function other() {}`,
  'label.ts': `interface Parcel {
  /** In grams */
  weight: number;
  speed?: 'slow' | 'fast';
  sent?: Date;
}
/** Labels a parcel.
 * @example label({ weight: 5 })
 * // => "5 slow" */
export const label = ({ weight, speed = 'slow' }: Parcel): string => \`\${weight} \${speed}\`;`,
  'total.cjs': `/**
 * Adds up rows.
 * @param {Object[]} rows
 * @param {number} rows[].cents
 * @param {string=} unit
 * @example
 * // returns 3
 * total([{ cents: 1 }, { cents: 2 }]);
 */
module.exports = function total(rows, unit) { return rows.reduce((sum, row) => sum + row.cents, 0); };`,
  'two.js': 'throw new Error("ran");\n/** One. */ export function a() {}\n/** Two. */ export function b() {}',
};

test('a function becomes a skill by its JSDoc and types, without being run', async () => {
  const dir = makeProject(SOURCES);
  const from = (name, more) => skillFromFunction({ id: name.split('.')[0], path: join(dir, name), ...more });
  const drafts = ['scale.js', 'label.ts', 'total.cjs'].map((name) => from(name));
  const [scale, label, total] = drafts.map(({ files }) => parse(files['skill.yaml']));
  expect(scale).toEqual({
    id: 'scale',
    description: 'Scales numbers.',
    input_schema: {
      type: 'object',
      properties: {
        factor: { type: ['number', 'null'], description: 'By how much', default: 2 },
        values: { type: 'array', items: { type: 'number' } },
      },
    },
    output_schema: { type: 'array', items: { type: 'number' }, description: 'The products' },
    examples: [{ input: { factor: 3, values: [1, -2] }, output: [3, -6] }],
  });
  expect(label.input_schema).toEqual({
    type: 'object',
    properties: {
      weight: { type: 'number', description: 'In grams' },
      speed: { enum: ['slow', 'fast'], default: 'slow' },
      sent: {},
    },
    required: ['weight'],
  });
  expect(drafts[1].notes.join()).toContain('any value: Date');
  expect(total.input_schema).toMatchObject({
    required: ['rows'],
    properties: { rows: { items: { required: ['cents'] } } },
  });
  expect(() => from('two.js')).toThrow('--function. It has a, b.');
  expect(parse(from('two.js', { function: 'b' }).files['skill.yaml']).description).toBe('Two.');

  await addSkills(dir, await Promise.all(drafts.map(({ files }) => furnish(files))));
  const { call } = await openProject(dir, { longLived: false });
  for (const { id, examples } of [scale, label, total]) {
    expect(await call(id, examples[0].input)).toMatchObject({ ok: true, output: examples[0].output });
  }
});
