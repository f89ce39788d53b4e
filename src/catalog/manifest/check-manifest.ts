import validVersion from 'semver/functions/valid.js';
import { checkShape } from '../../config/yaml/check-shape.js';
import { checkHosts } from '../../config/yaml/fields.js';
import { type Finding, isError, type KeyPath, problemIn, quote } from '../../config/yaml/finding.js';
import { readYaml, type YamlFile } from '../../config/yaml/read-yaml.js';
import type { JsonObject } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import type { Exported } from '../../core/messages.js';
import type { Problem } from '../../core/problem.js';
import { asTyped } from '../../schema/as-typed.js';
import { checkSchema } from '../../schema/check.js';
import { Shape } from '../../schema/shape.js';
import { mergeExported } from '../code-schemas/merge.js';
import { checkFolderNames } from './check-folder-names.js';
import { checkKind } from './check-kind.js';
import { checkTriggers, spellOutTriggers } from './check-triggers.js';
import { exampleSchema, forCallers } from './example-schema.js';
import { type CheckedManifest, keysOf, kindIn, type ManifestKind } from './manifest-kind.js';
import { commonSchema, manifestSchema, skillId, type WrittenManifest } from './manifest-schema.js';
import { placesIn } from './places.js';
import { typedExamples } from './typed-examples.js';

const MAX_SALVAGED_EVENTS = 200;
const MAX_PORTABLE_ID = 48;

export async function checkYaml(...given: Parameters<typeof inspectYaml>): Promise<CheckedManifest> {
  const { paths: _, ...checked } = await inspectYaml(...given);
  return checked;
}

/**
 * `paths` has the key of each problem, in their order.
 * `packageProblem` says why package.json gave no version, where it could not be read.
 */
export async function inspectYaml(
  kinds: readonly ManifestKind[],
  bytes: Uint8Array,
  packageVersion?: string,
  packageProblem?: Problem,
  code?: { exported: Exported; entry: string },
): Promise<CheckedManifest & { paths: KeyPath[] }> {
  const yaml = readYaml(MANIFEST, bytes);
  if (!yaml.value) return { remains: salvage(bytes), lines: {}, problems: yaml.problems, paths: [] };
  const { requires_streaming: streaming, ...keys } = yaml.value;
  const written = Object.fromEntries(Object.entries(keys).filter(([key]) => !key.startsWith('x-')));
  if (written.triggers) written.triggers = spellOutTriggers(written.triggers);
  if (code?.exported.description?.trim()) written.description ??= code.exported.description;
  const { data, findings } = checkShape(await manifestSchema(kinds), written, yaml);
  if (code && data) findings.push(...mergeExported(code.exported, data, written));
  if (streaming !== undefined) findings.push({ ...NO_STREAMING, severity: streaming ? 'error' : 'warning' });
  const version = chooseVersion(yaml, packageVersion, findings);
  const manifest = data && complete(data, version ?? '0.0.0', findings, yaml);
  if (manifest) {
    // The checks that follow compile the schemas.
    const sound = !findings.some(isError);
    if (sound) readValues(manifest, data, written, yaml);
    Object.assign(manifest, await checkKind(kinds, manifest, written, { yaml, sound, findings }));
    manifest.triggers = await checkTriggers(data.triggers, sound ? manifest.input_schema : undefined, findings);
    findings.push(...idlePolicies(manifest, written), ...checkIdLength(manifest.id));
  }
  const inCode = ({ path: [key = ''] }: Finding): boolean => /^(in|out)put_schema$/.test(`${key}`) && !(key in written);
  const place = (found: Finding): Problem =>
    code && inCode(found) ? problemIn(code.entry, found) : problemIn(MANIFEST, found, yaml.lineOf(found.path));
  const problems = [...yaml.problems, ...findings.map(place)];
  const paths = [...yaml.problems.map(() => []), ...findings.map(({ path }) => path)];
  // Guessing 0.0.0 would move traffic between versions. With a version of its own, only the code is at fault.
  if (version === undefined && packageProblem) problems.push(packageProblem);
  const lines = data ? Object.fromEntries(Object.keys(written).map((key) => [key, yaml.lineOf([key])])) : {};
  if (manifest && !problems.some(isError)) {
    const kind = kindIn(kinds, manifest);
    return {
      manifest,
      lines,
      places: placesIn(written, manifest, kind.steps ? keysOf(kind) : [], yaml),
      problems,
      paths,
    };
  }
  const description = typeof written.description === 'string' ? written.description : undefined;
  return {
    remains: { id: skillId.safeParse(written.id).data, version, description, events: salvageEvents(bytes) },
    lines,
    problems,
    paths,
  };
}

/** Reads the values of examples and schedules by the schemas, in place. */
function readValues(manifest: Manifest, { triggers }: WrittenManifest, written: JsonObject, yaml: YamlFile): void {
  if (written.examples) {
    manifest.examples = forCallers(
      exampleSchema.array().parse(typedExamples(written.examples, manifest, yaml), { jitless: true }),
    );
  }
  for (const [at, trigger] of triggers.entries()) {
    if (!trigger.input) continue;
    // A single trigger may stand without a list.
    const typed = yaml.typedAt(['triggers', at, 'input']) ?? yaml.typedAt(['triggers', 'input']);
    trigger.input = asTyped(trigger.input, typed, Shape.of(manifest.input_schema)) as JsonObject;
  }
}

/** The keys that all kinds have, with the defaults that depend on other keys and with its schemas checked. */
export function complete(written: WrittenManifest, version: string, findings: Finding[], yaml?: YamlFile): Manifest {
  const common = Object.entries(written).filter(([key]) => key in commonSchema.shape);
  const { side_effect = true, programs = [], ...data } = Object.fromEntries(common) as WrittenManifest;
  if (programs.length > 0) data.filesystem = { ...data.filesystem, scratch: true };
  findings.push(...checkFolderNames(data.filesystem.folders));
  const schemaOf = (schema: JsonObject, use: 'input' | 'output' | 'config', path: KeyPath): JsonObject => {
    const checked = checkSchema(schema, use, yaml?.typedAt(path));
    findings.push(...checked.problems.map((found) => ({ ...found, path: [...path, ...found.path] })));
    return checked.schema;
  };
  const { metadata, limits, network_policy: network } = data;
  const group = data.group ?? (typeof metadata?.category === 'string' ? metadata.category : undefined);
  return {
    ...data,
    // The kind's own check fills this in.
    kind: '',
    version,
    side_effect,
    required_secrets: [...new Set(data.required_secrets)],
    emits: [...new Set(data.emits)],
    triggers: [],
    ...(programs.length > 0 && { programs: [...new Set(programs)] }),
    ...(group && { group }),
    tags: [...new Set(data.tags ?? [metadata?.tags].flat().filter((tag) => typeof tag === 'string'))],
    input_schema: schemaOf(data.input_schema, 'input', ['input_schema']),
    ...(data.output_schema && { output_schema: schemaOf(data.output_schema, 'output', ['output_schema']) }),
    config_schema: Object.fromEntries(
      Object.entries(data.config_schema).map(([name, schema]) => [
        name,
        schemaOf(schema, 'config', ['config_schema', name]),
      ]),
    ),
    latency_goal_ms: data.latency_goal_ms ?? Math.ceil(data.timeout_ms / 3),
    network_policy: {
      allowed_hosts: checkHosts(network.allowed_hosts, ['network_policy', 'allowed_hosts'], findings),
      timeout_ms: network.timeout_ms ?? data.timeout_ms,
    },
    limits: { ...limits, calls_per_process: callsPerProcess(data, side_effect, findings) },
  };
}

/** Code may keep the path of its scratch folder anywhere, so only a process of its own gives a call a folder of its own. */
function callsPerProcess({ limits, filesystem }: WrittenManifest, sideEffect: boolean, findings: Finding[]): number {
  if (!filesystem.scratch) return limits.calls_per_process ?? (sideEffect ? 1 : 64);
  if ((limits.calls_per_process ?? 1) > 1) {
    findings.push({
      severity: 'warning',
      path: ['limits', 'calls_per_process'],
      message: 'A process with a scratch folder takes one call at a time, so that calls never share the folder.',
      fix: 'Remove "calls_per_process".',
    });
  }
  return 1;
}

/** `1` and `1.0` can only mean 1.0.0. */
export function toVersion(typed: string): string | undefined {
  const [, major, minor = '.0'] = /^v?(\d+)(\.\d+)?$/.exec(typed.trim()) ?? [];
  return validVersion(major === undefined ? typed : `${major}${minor}.0`) ?? undefined;
}

const NO_STREAMING: Finding = {
  path: ['requires_streaming'],
  message: '"requires_streaming" is not a key: large data travels as a file, which is always streamed.',
  fix: 'Remove it, mark the field with "format: file", and use context.files. See docs/topics/files-and-folders.md.',
};

function chooseVersion(yaml: YamlFile, packageVersion: string | undefined, findings: Finding[]): string | undefined {
  const path = yaml.value?.version == null ? ['metadata', 'version'] : ['version'];
  const value = path.reduce<unknown>((node, key) => (node as JsonObject | undefined)?.[key], yaml.value);
  const typed = typeof value === 'number' ? (yaml.sourceOf(path) ?? String(value)) : value;
  const given = typeof typed === 'string' ? typed : packageVersion;
  if (given === undefined) return undefined;
  const version = toVersion(given);
  if (version === undefined) {
    const message = `The version ${quote(given)}${given === typed ? '' : ' in package.json'} is not semver.`;
    findings.push({ path, message, fix: 'Write three numbers, such as 1.0.0.' });
  } else if (packageVersion !== undefined && toVersion(packageVersion) !== version) {
    const message = `The version is ${version} here, but ${quote(packageVersion)} in package.json.`;
    findings.push({ path, message, fix: 'Make them agree, or remove one.' });
  }
  return version;
}

function checkIdLength({ length }: string): Finding[] {
  if (length <= MAX_PORTABLE_ID) return [];
  const message = `The id has ${length} characters. MCP clients put a prefix such as "mcp__skillyard__" before it, and model providers refuse a tool's name of over 64.`;
  return [{ severity: 'warning', path: ['id'], message, fix: `Shorten it to ${MAX_PORTABLE_ID} characters.` }];
}

function idlePolicies(manifest: Manifest, written: JsonObject): Finding[] {
  const findings: Finding[] = [];
  const warn = (key: string, message: string, fix: string): void => {
    findings.push({ severity: 'warning', path: [key], message, fix });
  };
  const rarely = (key: string): void =>
    warn(
      key,
      `"${key}" will hardly ever apply: once a skill with side effects has begun, a failure may have taken effect.`,
      'Write "side_effect: false" if it changes nothing outside, or throw errors with effect: \'none\' where that is so.',
    );
  if (manifest.side_effect && 'retry_policy' in written && manifest.retry_policy.max_attempts > 1)
    rarely('retry_policy');
  if (manifest.fallback_skill_id === manifest.id) {
    warn('fallback_skill_id', 'The skill falls back on itself.', 'Name another skill, or use retry_policy.');
  } else if (manifest.approval_required && manifest.fallback_skill_id) {
    const message = 'The fallback can never apply: an approval is for this skill alone.';
    warn('fallback_skill_id', message, 'Remove "fallback_skill_id".');
  } else if (manifest.side_effect && manifest.fallback_skill_id) rarely('fallback_skill_id');
  return findings;
}

/** Picks the id and version out of a file that does not parse, so that callers learn why the skill is down. */
function salvage(bytes: Uint8Array): CheckedManifest['remains'] {
  const text = new TextDecoder().decode(bytes);
  const version = /^version: *["']?([\w.+-]+)/m.exec(text)?.[1];
  return {
    id: skillId.safeParse(/^id: *["']?([^\s"']+)/m.exec(text)?.[1]).data,
    version: version && toVersion(version),
    events: salvageEvents(bytes),
  };
}

/** Every word under `triggers`, however that is misspelt or indented. A word too many matters only if it is emitted. */
function salvageEvents(bytes: Uint8Array): string[] {
  const text = new TextDecoder().decode(bytes).replace(/#.*/g, '');
  const sections = text.split(/^(?=\w|[ \t]{1,8}triggers\b)/im);
  const listening = sections.filter((section) => /^\s*t[rig]{2}/i.test(section));
  const named = Array.from(text.matchAll(/\bevent: *["']?([\p{L}\p{N}_.:/-]+)/gu), ([, name]) => name as string);
  return [...new Set([...named, ...(listening.join('\n').match(/[\p{L}\p{N}_.:/-]+/gu) ?? [])])].slice(
    0,
    MAX_SALVAGED_EVENTS,
  );
}
