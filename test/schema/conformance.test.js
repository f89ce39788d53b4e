import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { advertisedInputSchema } from '../../src/schema/advertise.js';
import { findBreakingChanges } from '../../src/schema/breaking-changes.js';
import { checkSchema } from '../../src/schema/check.js';
import { compileOutput } from '../../src/schema/output.js';
import { errorsOf, inputFor, limits, refusal } from './schemas.js';

const data = new URL('../../../shared/data/', import.meta.url);
const read = (path) => readFileSync(new URL(path, data), 'utf8');

/** Why a case of the JSON Schema Test Suite is missed, told by its file, its title and what happened. */
const REASONS = {
  'refers to another document': /never fetched/,
  '$dynamicRef with several targets': /several schemas/,
  'formats are asserted': /^format.json .* only an annotation .* refused$/,
  'unevaluatedItems does not see a nested contains': /^unevaluatedItems.json .*contains.* refused$/,
  'custom vocabulary': /^vocabulary.json .* refused$/,
};

function runSuite(folder, dialect) {
  const tally = {};
  for (const file of readdirSync(new URL(`json-schema/${folder}`, data))) {
    for (const { description, schema, tests } of JSON.parse(read(`json-schema/${folder}/${file}`))) {
      const checked = checkSchema(typeof schema === 'object' ? { ...dialect, ...schema } : schema, 'output');
      const [error] = errorsOf(checked);
      const check = !error && compileOutput(checked.schema);
      for (const each of tests) {
        const code = check && refusal(() => check(each.data, limits))?.toJSON().code;
        const outcome = error?.message ?? (code === 'INVALID_OUTPUT' ? 'refused' : (code ?? 'accepted'));
        const story = `${file} ${description} / ${each.description} ${outcome}`;
        const passed = outcome === (each.valid ? 'accepted' : 'refused');
        const key = passed ? 'passed' : (Object.keys(REASONS).find((reason) => REASONS[reason].test(story)) ?? story);
        tally[key] = (tally[key] ?? 0) + 1;
      }
    }
  }
  return tally;
}

describe.skipIf(!existsSync(data))('outside data', () => {
  test('the JSON Schema Test Suite, 2020-12', () => {
    expect(runSuite('draft2020-12', {})).toEqual({
      passed: 1220,
      'refers to another document': 17,
      '$dynamicRef with several targets': 11,
      'formats are asserted': 15,
      'unevaluatedItems does not see a nested contains': 4,
      'custom vocabulary': 1,
    });
  });

  test('the JSON Schema Test Suite, draft-07', () => {
    expect(runSuite('draft7', { $schema: 'http://json-schema.org/draft-07/schema#' })).toEqual({
      passed: 900,
      'refers to another document': 4,
    });
  });

  test('the schemas of real tools load, take calls, can be advertised, and survive a new description', () => {
    const tools = read('tool-schemas.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(tools).toHaveLength(300);
    for (const { name, input_schema: written } of tools) {
      const accept = inputFor(written);
      const { schema } = checkSchema(written, 'input');
      const shown = advertisedInputSchema(schema);
      for (const value of [undefined, null, '1', [{}], {}]) {
        const input = Object.fromEntries(Object.keys(shown.properties).map((key) => [key, value]));
        expect([undefined, 'INVALID_INPUT'], name).toContain(refusal(() => accept(input))?.toJSON().code);
      }
      expect(errorsOf(checkSchema(shown, 'input')), name).toEqual([]);
      const contract = (each) => ({ input_schema: each, output_schema: each });
      expect(findBreakingChanges(contract(schema), contract({ ...schema, description: 'New' })), name).toEqual([]);
    }
  });
});
