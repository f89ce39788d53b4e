import * as z from 'zod';
import { idleKeys } from '../../catalog/manifest/idle-keys.js';
import type { KindContext } from '../../catalog/manifest/manifest-kind.js';
import { checkShape, type ShapeOptions } from '../../config/yaml/check-shape.js';
import { jsonObject, text } from '../../config/yaml/fields.js';
import { type Finding, isError } from '../../config/yaml/finding.js';
import type { Json, JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import { asTyped } from '../../schema/as-typed.js';
import { checkSchema } from '../../schema/check.js';
import { explain } from '../../schema/explain.js';
import { wordFault } from '../../schema/faults.js';
import type { Path, SchemaProblem } from '../../schema/keywords.js';
import { Shape } from '../../schema/shape.js';
import { formatPath } from '../../schema/values.js';
import { readCondition } from './condition.js';
import { findDeadRules } from './dead-rules.js';
import type { RuleTable } from './rule-table.js';

const MAX_RULES = 2000;
const MAX_FINDINGS = 50;

const anyJson = z.custom<Json>((value) => value !== undefined);
const rows = z
  .array(
    z.strictObject({
      name: text.optional().describe('Names the rule for those who read the table.'),
      when: jsonObject.default({}).meta({
        description:
          'Maps fields of the input to conditions, all of which must hold. It sees the input after repairs ' +
          'and defaults. A rule without it always matches.',
        fix: 'Give each field a condition, such as { amount: { minimum: 100 } }.',
      }),
      output: anyJson.meta({
        description: 'What the skill returns when this rule matches.',
        fix: 'Give what the skill returns when this rule matches.',
      }),
    }),
  )
  .max(MAX_RULES)
  .meta({ fix: `Write a list of up to ${MAX_RULES} rules, each with "when" and "output".` });
const shortForm = z.object({ rules: rows });
const longForm = z.object({
  rules: z
    .strictObject({
      match: z
        .enum(['first', 'all'])
        .default('first')
        .describe(
          '`first` returns the output of the first rule that matches. `all` returns a list of ' +
            'the outputs of every rule that matches, in order.',
        ),
      table: rows.describe('The rules, in the order in which ' + 'they are tried.'),
      default: anyJson
        .optional()
        .describe('The output when no ' + 'rule matches. With ' + '`match: all`, it is ' + "the list's only item."),
    })
    .meta({ fix: 'Write a list of rules, or "match", "table" and "default".' }),
});

export const rulesKeys = {
  rules: z
    .union([rows, longForm.shape.rules])
    .describe('Makes the skill answer from a decision table. A plain list of rules is short for `table` alone.'),
};

export function checkRules(manifest: Manifest, written: JsonObject, context: KindContext): Partial<Manifest> {
  if (written.side_effect) context.findings.push(...idleKeys(['side_effect'], written, 'rules'));
  return { side_effect: false, rules: checkTable(written, manifest, context) };
}

/** Checks the conditions against the input schema, and the outputs against the output schema. */
function checkTable(
  written: JsonObject,
  manifest: Manifest,
  { yaml, sound, findings }: KindContext,
): RuleTable | undefined {
  const rules = readTable(written, yaml, findings);
  if (!rules || !sound) return undefined;
  const base = Array.isArray(written.rules) ? ['rules'] : ['rules', 'table'];
  const found: SchemaProblem[] = [];
  const input = Shape.of(manifest.input_schema);
  const whole = Shape.of(manifest.output_schema ?? true);
  const meant = (output: Json, path: Path): Json =>
    asTyped(output, yaml.typedAt(path), rules.match === 'all' ? whole.child(0) : whole);
  if (rules.default !== undefined) rules.default = meant(rules.default, ['rules', 'default']);
  const table = rules.table.map((rule, at) => ({
    ...rule,
    when: checkCondition(rule.when, yaml.typedAt([...base, at, 'when']), input, [...base, at, 'when'], found),
    output: meant(rule.output, [...base, at, 'output']),
  }));
  if (table.length === 0)
    found.push({ severity: 'error', path: base, message: 'There are no rules.', fix: 'Add one.' });
  if (!found.some(isError)) found.push(...findDeadRules({ ...rules, table }, input, base));
  const outputs = table.map(({ output }, at): [Path, Json] => [[...base, at, 'output'], output]);
  if (rules.default !== undefined) outputs.push([['rules', 'default'], rules.default]);
  found.push(...checkOutputs(outputs, rules.match, whole));
  findings.push(...[...found.filter(isError), ...found.filter((each) => !isError(each))].slice(0, MAX_FINDINGS));
  return { ...rules, table };
}

function readTable(written: JsonObject, options: ShapeOptions, findings: Finding[]): RuleTable | undefined {
  const read = <Data>(schema: z.ZodType<{ rules: Data }>): Data | undefined => {
    const checked = checkShape(schema, written, options);
    findings.push(...checked.findings);
    return checked.data?.rules;
  };
  if (!Array.isArray(written.rules)) return read(longForm);
  const table = read(shortForm);
  return table && { match: 'first', table };
}

function checkCondition(when: JsonObject, typed: Json, input: Shape, path: Path, found: SchemaProblem[]): JsonObject {
  const before = found.length;
  const condition = readCondition(when, typed, input, path, found);
  input.validator.forget();
  if (found.length > before) return condition;
  const { schema, problems } = checkSchema(condition, 'config');
  for (const problem of problems) {
    const steps = 'properties' in when ? problem.path : problem.path.filter((step) => step !== 'properties');
    found.push({ ...problem, path: [...path, ...steps] });
  }
  return schema;
}

function checkOutputs(outputs: [Path, Json][], match: RuleTable['match'], whole: Shape): SchemaProblem[] {
  if (match === 'all' && !whole.admitsType([])) {
    const message = 'With "match: all" the skill returns a list, which output_schema does not allow.';
    return [
      { severity: 'error', path: ['output_schema'], message, fix: 'Write type: array, and this schema under items.' },
    ];
  }
  const shape = match === 'all' ? whole.child(0) : whole;
  return outputs.flatMap(([path, output]) => {
    const faults = shape.accepts(output) ? [] : explain(shape, output);
    shape.validator.forget();
    return faults.map(
      (fault): SchemaProblem => ({
        severity: 'error',
        path: [...path, ...fault.path],
        message: `This output breaks output_schema: ${formatPath(fault.path) || 'it'} ${wordFault(fault)}`,
        fix: 'Correct the output or the schema.',
      }),
    );
  });
}
