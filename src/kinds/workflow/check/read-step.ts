import { isObject, type Json } from '../../../core/json.js';
import { nearest } from '../../../core/nearest.js';
import { parseRef, semver } from '../../../core/skill-ref.js';
import { unquoteNumber } from '../../../core/typed-text.js';
import { show } from '../../../schema/values.js';
import type { Step, WorkflowFinding } from '../workflow.js';

type Path = WorkflowFinding['path'];
type Rule = [test: (value: unknown) => boolean, expected: string];

export const MAX_CONCURRENCY = 256;
const FLAG: Rule = [(value) => typeof value === 'boolean', 'true or false'];

const ACTION_KEYS = {
  skill: [isSkillRef, 'the id of a skill, or id@range'],
  input: [(value) => isObject(value) || isExpression(value), 'a map of fields, or one ${…} that gives an object'],
} satisfies Record<string, Rule>;

const STEP_KEYS = {
  id: [
    (value) => typeof value === 'string' && /^(?!__proto__$)[A-Za-z_]\w{0,63}$/.test(value),
    'at most 64 letters, digits and _, with no digit first, so that steps.ID can name it',
  ],
  ...ACTION_KEYS,
  if: [(value) => typeof value === 'boolean' || isExpression(value), 'a condition inside ${…}'],
  for_each: [(value) => Array.isArray(value) || isExpression(value), 'a list, or one ${…} that gives a list'],
  concurrency: wholeNumber(MAX_CONCURRENCY),
  after: [(value) => [value].flat().every((id) => typeof id === 'string'), 'a list of step ids'],
  parallel: FLAG,
  optional: FLAG,
  timeout_ms: wholeNumber(2_000_000_000),
  compensate: [isObject, 'a map with "skill" and "input"'],
} satisfies Record<string, Rule>;

export type StepKey = keyof typeof STEP_KEYS;

/** Checks the keys of one step. Its `needs` are as yet only those under `after`. */
export function readStep(written: unknown, path: Path, findings: WorkflowFinding[]): Step | undefined {
  const before = findings.length;
  const { after = [], compensate, ...step } = readKeys(written, STEP_KEYS, ['id', 'skill'], path, findings);
  const undo = compensate && readKeys(compensate, ACTION_KEYS, ['skill'], [...path, 'compensate'], findings);
  if (findings.length > before) return undefined;
  if (step.concurrency !== undefined && step.for_each === undefined) {
    const message = '"concurrency" limits a "for_each", and this step has none.';
    findings.push({ severity: 'error', path: [...path, 'concurrency'], message, fix: 'Remove it, or add one.' });
  }
  const needs = ([after].flat() as string[]).map((id) => id.trim());
  return { input: {}, ...step, needs, ...(undo ? { compensate: { input: {}, ...undo } } : {}) } as Step;
}

function readKeys(
  written: unknown,
  rules: Record<string, Rule>,
  required: string[],
  path: Path,
  findings: WorkflowFinding[],
): Record<string, Json> {
  const refuse = (at: Path, message: string, fix?: string): void => {
    findings.push({ severity: 'error', path: [...path, ...at], message, ...(fix && { fix }) });
  };
  const read: Record<string, Json> = {};
  if (!isObject(written)) {
    refuse([], `A step is a map with "id" and "skill", not ${show(written as Json)}.`);
    return read;
  }
  const mentioned = new Set<string | undefined>();
  for (const [key, given] of Object.entries(written as Record<string, Json>)) {
    if (key.startsWith('x-') || (given === null && key === 'input')) continue;
    const value = typeof given === 'string' ? given.trim() : given;
    const rule = Object.hasOwn(rules, key) ? rules[key] : undefined;
    const [near] = rule ? [key] : nearest(key, Object.keys(rules));
    mentioned.add(near);
    if (!rule) {
      const fix = near ? `Did you mean "${near}"?` : `The keys here are: ${Object.keys(rules).join(', ')}.`;
      refuse([key], `Unknown key ${show(key)}.`, fix);
    } else if (rule[0](value)) read[key] = value;
    else if (rule[0](unquoteNumber(value))) read[key] = unquoteNumber(value);
    else refuse([key], `"${key}" must be ${rule[1]}, not ${show(value)}.`);
  }
  for (const key of required) if (!mentioned.has(key)) refuse([], `"${key}" is missing.`, `It is ${rules[key]?.[1]}.`);
  return read;
}

function wholeNumber(most: number): Rule {
  const test = (value: unknown): boolean => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= most;
  return [test, `a whole number from 1 to ${most}`];
}

function isExpression(value: unknown): boolean {
  return typeof value === 'string' && value.startsWith('${');
}

function isSkillRef(value: unknown): boolean {
  if (typeof value !== 'string') return false;
  const { id, range } = parseRef(value);
  return /^[a-z][a-z\d_-]{0,63}$/.test(id) && (range === undefined || Boolean(range && semver().validRange(range)));
}
