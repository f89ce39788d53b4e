import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { skill } from '../support/project.js';
import { startYard } from '../support/yard.js';

const using = (dependencies, code) => ({
  ...skill('a', code),
  'skills/a/package.json': JSON.stringify({ dependencies }),
});

describe.runIf(process.env.SKILLYARD_TEST_REGISTRIES)('published packages in the default profile', () => {
  test('DuckDB answers a query', async () => {
    const code = `import { DuckDBInstance } from '@duckdb/node-api';
      export default async () => {
        const connection = await (await DuckDBInstance.create()).connect();
        return (await connection.runAndReadAll('select sum(range)::int from range(1000)')).getRows();
      };`;
    const { yard } = await startYard(using({ '@duckdb/node-api': '2.0.0-r.1' }, code));
    expect(await yard.call('a', {})).toMatchObject({ output: [[499500]] });
  }, 180_000);

  test.runIf(existsSync('/usr/share/fonts'))(
    'sharp draws letters, not boxes that are all alike',
    async () => {
      const code = `import sharp from 'sharp';
        const draw = (text) => sharp({ text: { text, font: 'sans 40' } }).png().toBuffer({ resolveWithObject: true });
        export default async () => ({ ratio: (await draw('WWWW')).info.width / (await draw('iiii')).info.width });`;
      const { yard, logs } = await startYard(using({ sharp: '^0.35' }, code));
      expect((await yard.call('a', {})).output.ratio).toBeGreaterThan(2);
      expect(logs.filter(({ level }) => level === 'warn')).toEqual([]);
    },
    180_000,
  );
});
