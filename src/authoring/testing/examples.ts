import { posix } from 'node:path';
import type { WrittenExample } from '../../catalog/manifest/example-schema.js';
import { Cancellation } from '../../core/cancellation.js';
import type { JsonObject } from '../../core/json.js';
import type { CallResult } from '../../core/result.js';
import { type FilePlace, findFilePlaces } from '../../files/file-places.js';
import { Shape } from '../../schema/shape.js';
import { clip } from '../../schema/values.js';
import { differences, shown } from './compare.js';
import { Script } from './network/script.js';
import type { TestCase } from './report.js';
import type { Subject } from './subjects.js';
import { type Outcome, type Session } from './test-project.js';

const MAX_DIFFERENCES = 5;

/** The case that an example makes, and the result behind it. */
export async function runExample(session: Session, subject: Subject, at: number): Promise<[TestCase, CallResult]> {
  const example = subject.examples[at] as WrittenExample;
  const script = new Script(example, subject.files);
  const outcome = await callWith(session, subject, example.input, script);
  // What follows from a request that had no reply says nothing more.
  const faults = script.misses.size > 0 ? [...script.misses] : faultsOf(example, outcome.result);
  if (faults.length === 0) faults.push(...script.leftovers);
  const name = `example ${at + 1}: ${example.name ?? example.request ?? clip(JSON.stringify(example.input), 60)}`;
  return [caseOf(name, 'example', outcome, faults), outcome.result];
}

export async function callWith(
  session: Session,
  subject: Subject,
  input: JsonObject,
  script: Script,
): Promise<Outcome> {
  const refs = new Map<unknown, string>();
  for (const { value } of filesNamedIn(subject, input)) {
    const content = subject.files.get(posix.normalize(value.slice(1)));
    if (content)
      refs.set(
        value,
        (await session.runtime.files.store(session.caller, { name: posix.basename(value.slice(1)) }, content)).ref,
      );
  }
  const sent: unknown = JSON.parse(JSON.stringify(input), (_, value: unknown) => refs.get(value) ?? value);
  // The case is decided then, and code that retries could go on until its timeout.
  const cancellation = new Cancellation();
  script.onMiss = () => cancellation.cancel('cancelled');
  return session.call({ skill: subject.manifest.id, input: sent, cancellation }, script);
}

export function filesNamedIn({ manifest }: Subject, input: JsonObject): FilePlace[] {
  return findFilePlaces(Shape.of(manifest.input_schema), input).filter(({ value }) => value.startsWith('@'));
}

export function caseOf(name: string, kind: TestCase['kind'], { result, logs }: Outcome, faults: string[]): TestCase {
  const ok = faults.length === 0;
  const why = ok ? {} : { message: faults.join('\n'), ...(logs.length > 0 && { logs }) };
  return { name, kind, ok, ...why, duration_ms: result.duration_ms };
}

export function describeResult(result: CallResult): string {
  return result.ok ? `gave ${shown(result.output)}.` : `failed with ${result.error.code}: ${result.error.message}`;
}

function faultsOf({ output, output_includes, error, error_includes }: WrittenExample, result: CallResult): string[] {
  const code = error?.toUpperCase();
  if (code !== (result.ok ? undefined : result.error.code))
    return [`It should ${code ? `fail with ${code}` : 'succeed'}, but ${describeResult(result)}`];
  if (!result.ok) {
    if (result.error.message.includes(error_includes ?? '')) return [];
    return [`The message should hold ${shown(error_includes)}, but is: ${result.error.message}`];
  }
  return [
    ...(output === undefined ? [] : differences(output, result.output, false)),
    ...(output_includes === undefined ? [] : differences(output_includes, result.output, true)),
  ].slice(0, MAX_DIFFERENCES);
}
