import { posix } from 'node:path';
import type { CannedReply, WrittenExample } from '../../catalog/manifest/example-schema.js';
import { resolveConfigOf } from '../../catalog/manifest/manifest-reader.js';
import { type Finding, problemIn, quote } from '../../config/yaml/finding.js';
import { ERROR_CODES } from '../../core/errors.js';
import { MANIFEST } from '../../core/layout.js';
import { nearest } from '../../core/nearest.js';
import type { Problem } from '../../core/problem.js';
import { parseRef } from '../../core/skill-ref.js';
import { MIN_LENGTH } from '../../secrets/value.js';
import { filesNamedIn } from './examples.js';
import { filesUnder, neededBy, type TestScope } from './fixture.js';

/** Mistakes in examples that matter only when testing. Files are relative to the skill. */
export async function checkExamples(scope: TestScope): Promise<Problem[]> {
  const { subject } = scope;
  const problems: Problem[] = [];
  for (const [at, example] of subject.examples.entries()) {
    const { problems: ofConfig } = await resolveConfigOf(subject.manifest, example.config ?? {});
    const findings = [
      ...findingsIn(example, scope),
      ...ofConfig.map((found) => ({ ...found, path: ['config', ...found.path] })),
    ];
    problems.push(...findings.map((one) => problemIn(MANIFEST, one, subject.lineOf(['examples', at, ...one.path]))));
  }
  return problems;
}

function* findingsIn(example: WrittenExample, { subject, others = [] }: TestScope): Generator<Finding> {
  const { error, output, output_includes, error_includes, secrets = {}, http = [], dependencies = [] } = example;
  const manifests = [subject, ...others].map(({ manifest }) => manifest);
  if (error !== undefined && (output !== undefined || output_includes !== undefined))
    yield { path: ['error'], message: 'The example expects both an output and an error.', fix: 'Remove one.' };
  if (error === undefined && error_includes !== undefined)
    yield { path: ['error_includes'], message: '"error_includes" needs "error".', fix: 'Add the code.' };
  if (error !== undefined && !(ERROR_CODES as string[]).includes(error.toUpperCase())) {
    const fix = suggest(error, ERROR_CODES) ?? 'Write a code such as INVALID_INPUT, and words under "error_includes".';
    yield { path: ['error'], message: `${quote(error)} is not an error code.`, fix };
  }
  const required = manifests.flatMap(({ required_secrets }) => required_secrets);
  for (const [name, value] of Object.entries(secrets)) {
    const path = ['secrets', name];
    if (!required.includes(name))
      yield { path, message: `No skill here requires the secret ${quote(name)}.`, fix: suggest(name, required) ?? '' };
    else if (value.trim().length < MIN_LENGTH)
      yield {
        path,
        message: `The value of ${name} is too short to mask.`,
        fix: `Give ${MIN_LENGTH} characters or more.`,
      };
  }
  const asked = Object.keys(subject.manifest.filesystem.folders ?? {});
  for (const [name, folder] of Object.entries(example.folders ?? {})) {
    const path = ['folders', name];
    if (!asked.includes(name))
      yield {
        path,
        message: `The skill asks for no folder ${quote(name)}.`,
        fix: suggest(name, asked) ?? 'Add it to filesystem.folders.',
      };
    else if (filesUnder(subject.files, folder).size === 0)
      yield {
        path,
        message: `${quote(folder)} holds none of the skill's files.`,
        fix: "Name it from the skill's folder.",
      };
  }
  const named = [
    ...filesNamedIn(subject, example.input).map(({ value }) => ({ path: ['input'], file: value.slice(1) })),
    ...http.flatMap(({ file }, at) => (file === undefined ? [] : { path: ['http', at, 'file'], file })),
  ];
  for (const { path, file } of named.filter((each) => !subject.files.has(posix.normalize(each.file))))
    yield { path, message: `${quote(file)} is not among the skill's files.`, fix: "Name it from the skill's folder." };
  for (const [at, reply] of http.entries()) {
    const objection = objectionTo(reply);
    if (objection) yield { path: ['http', at], ...objection };
  }
  const needed = manifests.flatMap(neededBy).map((ref) => parseRef(ref).id);
  for (const [at, call] of dependencies.entries()) {
    const path = ['dependencies', at];
    const { id } = parseRef(call.skill);
    if (!needed.includes(id)) {
      const fix = suggest(id, needed) ?? "Name a dependency, a step's skill or the fallback.";
      yield { path, message: `The skill never calls ${quote(id)}.`, fix };
    } else if ((call.output === undefined) === (call.error === undefined))
      yield { path, message: 'A canned answer has either "output" or "error".', fix: 'Give one of them.' };
  }
}

function objectionTo({ url, json, body, file, fault, status }: CannedReply): Omit<Finding, 'path'> | undefined {
  if (!/^https?:\/\//i.test(url) || !URL.parse(url))
    return { message: `${quote(url)} is not a whole URL.`, fix: 'Start it with http:// or https://.' };
  if ([json, body, file, fault].filter((given) => given !== undefined).length > 1 || (fault && status))
    return { message: 'A reply has one of "json", "body" and "file", or else a "fault".', fix: 'Remove the others.' };
  return undefined;
}

function suggest(word: string, known: Iterable<string>): string | undefined {
  const [near] = nearest(word, known);
  return near && `Did you mean "${near}"?`;
}
