import { hash } from 'node:crypto';
import type { WrittenExample } from '../../../catalog/manifest/example-schema.js';
import { DEFAULT_SETTINGS } from '../../../config/settings.js';
import { SkillError } from '../../../core/errors.js';
import { isObject, type JsonObject } from '../../../core/json.js';
import { kindOf } from '../../../kinds/kinds.js';
import { compileInput } from '../../../schema/input.js';
import { Shape } from '../../../schema/shape.js';
import { canonical } from '../../../schema/values.js';
import { callWith, caseOf, describeResult } from '../examples.js';
import { Script } from '../network/script.js';
import type { Latency, TestCase } from '../report.js';
import type { Subject } from '../subjects.js';
import type { Session } from '../test-project.js';
import { sampleOf } from './sample.js';
import { type Variation, variationsOf } from './variations.js';

const MAX_OF_A_KIND = 40;
const MAX_REPEATS = 20;
const REPEATS_MS = 1000;
const ADVICE = 'Handle this input, tighten input_schema, or throw an error with code INVALID_INPUT.';

/** Boundary and invalid inputs, made by varying an example that has passed or else a made-up input. */
export async function runDerived(
  session: Session,
  subject: Subject,
  base: WrittenExample | undefined,
): Promise<TestCase[]> {
  const { boundary, invalid } = derive(subject.manifest.input_schema, base?.input);
  if (!base && boundary.length === 0) {
    const message = 'No valid input could be made up from the schema. Add an example that succeeds.';
    return [{ name: 'boundary: a made-up input', kind: 'boundary', ok: true, skipped: true, message, duration_ms: 0 }];
  }
  const cases: TestCase[] = [];
  let hung = false;
  for (const { name, input } of boundary) {
    const named = { name: `boundary: ${name}`, kind: 'boundary', duration_ms: 0 } as const;
    if (hung) {
      cases.push({ ...named, ok: true, skipped: true, message: 'An earlier case ran out of time.' });
      continue;
    }
    const script = new Script(base ?? {}, subject.files, true);
    const outcome = await callWith(session, subject, input, script);
    const { result } = outcome;
    const { code, details = {} } = result.ok ? {} : result.error;
    // Code that does not load fails every input alike.
    if (code === 'SKILL_UNAVAILABLE' && script.misses.size === 0)
      return [...cases, caseOf(named.name, 'boundary', outcome, [`It ${describeResult(result)}`])];
    hung = script.misses.size === 0 && [code, details.cause].some((each) => each === 'TIMEOUT' || each === 'CANCELLED');
    // A workflow has no other way to refuse an input than through one of its steps.
    const cause = kindOf(subject.manifest).steps && isObject(details.dependency) ? details.dependency.code : code;
    const passed = result.ok || code === 'INVALID_INPUT' || cause === 'INVALID_INPUT';
    if (script.misses.size > 0 || (script.improvised && !passed))
      cases.push({ ...named, ok: true, skipped: true, message: 'It asks for something that is not canned.' });
    else cases.push(caseOf(named.name, 'boundary', outcome, passed ? [] : [`It ${describeResult(result)}`, ADVICE]));
  }
  for (const { name, input } of invalid) {
    const outcome = await callWith(session, subject, input, new Script({}, subject.files));
    const { result } = outcome;
    const refused = !result.ok && result.error.code === 'INVALID_INPUT' && result.attempts === 0;
    const faults = refused ? [] : [`It should be refused before the code runs, but ${describeResult(result)}`];
    cases.push(caseOf(`invalid: ${name}`, 'invalid', outcome, faults));
  }
  return cases;
}

/** The first call starts the process and is not counted. Undefined for a skill whose call cannot be repeated. */
export async function measureLatency(
  session: Session,
  subject: Subject,
  example: WrittenExample,
): Promise<Latency | undefined> {
  const repeat = async (): Promise<number | undefined> => {
    const { result } = await callWith(session, subject, example.input, new Script(example, subject.files));
    return result.ok ? result.duration_ms : undefined;
  };
  const times: number[] = [];
  await repeat();
  for (const until = performance.now() + REPEATS_MS; times.length < MAX_REPEATS && performance.now() < until; ) {
    const ms = await repeat();
    if (ms === undefined) break;
    times.push(ms);
  }
  if (times.length === 0) return undefined;
  times.sort((a, b) => a - b);
  const at = (share: number): number => times[Math.ceil(times.length * share) - 1] as number;
  return { calls: times.length, p50_ms: at(0.5), p95_ms: at(0.95), goal_ms: subject.manifest.latency_goal_ms };
}

function derive(schema: JsonObject, example: JsonObject | undefined): Record<'boundary' | 'invalid', Variation[]> {
  const shape = Shape.of(schema);
  const validate = compileInput(schema);
  const kindOf = (input: JsonObject): 'boundary' | 'invalid' | undefined => {
    try {
      // An input that needs a repair counts as neither valid nor invalid.
      return validate(structuredClone(input), DEFAULT_SETTINGS.limits).repairs ? undefined : 'boundary';
    } catch (error) {
      return error instanceof SkillError && error.code === 'INVALID_INPUT' ? 'invalid' : undefined;
    }
  };
  const derived = { boundary: [] as Variation[], invalid: [] as Variation[] };
  const sample = example ?? sampleOf(shape);
  const base = isObject(sample) ? (sample as JsonObject) : {};
  // From an input that is itself invalid, no case would show what its name says.
  if (!example && kindOf(base) !== 'boundary') return derived;
  if (!example) derived.boundary.push({ name: 'a made-up input', input: base });
  const seen = new Set([hash('sha256', canonical(base))]);
  for (const variation of variationsOf(shape, base)) {
    const key = hash('sha256', canonical(variation.input));
    const kind = seen.has(key) ? undefined : kindOf(variation.input);
    seen.add(key);
    if (kind && derived[kind].length < MAX_OF_A_KIND) derived[kind].push(variation);
  }
  return derived;
}
