import { expect, test } from 'vitest';
import { CLI, makeProject, skill } from '../support/project.js';
import { PYTHON, pythonSkill } from '../support/python.js';
import { openYard, startYard } from '../support/yard.js';
import { runNode } from './open.js';

const online = process.env.SKILLYARD_TEST_REGISTRIES === '1';
const dependencies = {
  '@valibot/to-json-schema': '1.8.1',
  ai: '6.0.347',
  arktype: '3.0.7',
  valibot: '1.6.0',
  zod: '4.6.7',
};
const RUN = 'export default (input) => input;';
const VALIBOT = "import * as v from 'valibot'; import { toStandardJsonSchema as wrap } from '@valibot/to-json-schema';";
const typed = (id, code, manifest) => ({
  ...skill(id, code, { limits: { memory_mb: 256 }, ...manifest }),
  [`skills/${id}/package.json`]: JSON.stringify({ dependencies }),
});
const tool = (from, schema) =>
  `import { tool, jsonSchema } from 'ai'; import { z } from '${from}';
  export const weather = tool({ description: 'Gives the weather.', inputSchema: ${schema}, execute: async (input) => input });`;
const ODD = "z.object({ n: z.number().refine((n) => n % 2, 'Must be odd').transform((n) => n * 2) })";

async function expectFailures(yard, reasons) {
  for (const [id, reason] of Object.entries(reasons))
    expect.soft((await yard.call(id, {})).error.message).toMatch(reason);
}

test.skipIf(!online)(
  'ArkType, Valibot and the AI SDK give schemas, and their rules run',
  { timeout: 200_000 },
  async () => {
    const { yard } = await startYard(
      typed(
        'ark',
        `import { type } from 'arktype'; ${RUN}
      export const inputSchema = type({ n: type('number').narrow((n) => n % 2 === 1).pipe((n) => n * 2) });`,
      ),
      typed(
        'vali',
        `${VALIBOT} ${RUN}
      export const inputSchema = wrap(v.objectAsync({ n: v.pipeAsync(v.number(), v.checkAsync(async (n) => n % 2 === 1), v.transform((n) => n * 2)) }));`,
      ),
      typed('zod4', tool('zod', ODD), { description: undefined }),
      typed('zod3', tool('zod/v3', ODD)),
      typed(
        'mini',
        `import * as z from 'zod/mini'; ${RUN}
      export const inputSchema = z.object({ n: z.pipe(z.number().check(z.refine((n) => n % 2)), z.transform((n) => n * 2)) });`,
      ),
      typed(
        'json',
        tool(
          'zod',
          `jsonSchema({ type: 'object', properties: { n: { type: 'number' } } }, {
      validate: ({ n }) => n % 2 ? { success: true, value: { n: n * 2 } } : { success: false, error: new Error('Even') } })`,
        ),
      ),
      typed('ark-big', `import { type } from 'arktype'; export const inputSchema = type({ id: 'bigint' }); ${RUN}`),
      typed('vali-date', `${VALIBOT} export const inputSchema = wrap(v.object({ at: v.date() })); ${RUN}`),
      typed('vali-bare', `${VALIBOT} export const inputSchema = v.object({}); ${RUN}`),
      typed('zod3-date', tool('zod/v3', 'z.object({ at: z.date().optional() })')),
    );
    for (const id of ['ark', 'vali', 'zod4', 'zod3', 'mini', 'json']) {
      expect.soft(await yard.call(id, { n: '3' }), id).toMatchObject({ output: { n: 6 } });
      expect.soft((await yard.call(id, { n: 2 })).error?.code, id).toBe('INVALID_INPUT');
    }
    expect((await yard.show('zod4')).description).toBe('Gives the weather.');
    await expectFailures(yard, {
      'ark-big': /"id" of the input has the type "bigint"/,
      'vali-date': /"at" of the input has the type "date"/,
      'vali-bare': /toStandardJsonSchema/,
      'zod3-date': /"at" of the input has the type "Date"/,
    });
  },
);

test.skipIf(!online)('a tool outside its skill is tested, packed and installed', { timeout: 200_000 }, async () => {
  const dir = makeProject({
    'package.json': JSON.stringify({ name: 'app', type: 'module', dependencies: { ai: '6.0.347', zod: '4.6.7' } }),
    'src/tools.ts': `${tool('zod', 'z.object({ zip: z.string().min(2) })')}\nexport const other = tool({ ...weather });`,
    'skills/weather/skill.yaml':
      'id: weather\nversion: 1.0.0\nentry: ../../src/tools.ts#weather\nexamples: [{ input: { zip: 0150 }, output: { zip: "0150" } }]\n',
  });
  const cli = (cwd, ...args) =>
    runNode([CLI, ...args], { cwd }).catch((error) => expect.fail(error.stdout + error.stderr));
  expect((await cli(dir, 'run', 'weather', '--zip', '0150')).stdout).toContain('"0150"');
  await cli(dir, 'check');
  await cli(dir, 'test');
  await cli(dir, 'pack', 'weather', '--out', 'weather.tgz');
  const other = makeProject(skill('echo', RUN));
  await cli(other, 'install', `${dir}/weather.tgz`, '--yes');
  const { yard } = await openYard(other);
  expect((await yard.call('weather', { zip: '1' })).error.code).toBe('INVALID_INPUT');
  expect((await yard.show('weather')).description).toBe('Gives the weather.');
});

test.skipIf(!online || !PYTHON)(
  'pydantic models give schemas, and their validators run',
  { timeout: 200_000 },
  async () => {
    const models = `from __future__ import annotations
import datetime
from pydantic import BaseModel, Field, field_validator
class Order(BaseModel):
    n: int
    day: datetime.date
    note: str | None = None
    @field_validator("n")
    @classmethod
    def odd(cls, n):
        if n % 2 == 0:
            raise ValueError("Must be odd")
        return n
class Receipt(BaseModel):
    year: int = Field(serialization_alias="Year")
    given: list[str]
class Thing: ...
class Odd(BaseModel, arbitrary_types_allowed=True):
    thing: Thing
`;
    const body = 'year=input.day.year, given=sorted(input.model_fields_set)';
    const python = (id, code) => pythonSkill(id, models + code, {}, 'pydantic==2.13.4');
    const { yard } = await startYard(
      python('annotated', `def execute(input: Order, context: Unknown) -> Receipt:\n    return Receipt(${body})`),
      python(
        'named',
        `input_schema = Order\noutput_schema = Receipt\nasync def execute(input, context):\n    return dict(${body})`,
      ),
      python('odd', 'def execute(input: Odd, context): ...'),
    );
    for (const id of ['annotated', 'named']) {
      const result = await yard.call(id, { n: '3', day: '2020-01-02' });
      expect(result).toMatchObject({ output: { Year: 2020, given: ['day', 'n'] } });
      const { error } = await yard.call(id, { n: 2, day: '2020-01-02' });
      expect(error).toMatchObject({ code: 'INVALID_INPUT', message: 'Invalid input: n is refused: Must be odd.' });
    }
    await expectFailures(yard, { odd: /"thing" of the input has the type "Thing"/ });
  },
);
