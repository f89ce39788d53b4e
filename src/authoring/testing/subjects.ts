import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BuildFailure } from '../../build/build-failure.js';
import { SharedCode } from '../../build/shared/shared-code.js';
import { type Files, readSource } from '../../build/source.js';
import { discover, type SkillFolder } from '../../catalog/discover.js';
import { exampleSchema, type WrittenExample } from '../../catalog/manifest/example-schema.js';
import { type ReadManifest, readManifest } from '../../catalog/manifest/manifest-reader.js';
import { manifestSchema } from '../../catalog/manifest/manifest-schema.js';
import { typedExamples } from '../../catalog/manifest/typed-examples.js';
import { readBounded } from '../../config/read-bounded.js';
import { settingsSchema } from '../../config/settings/settings-schema.js';
import type { Settings } from '../../config/settings.js';
import { checkShape } from '../../config/yaml/check-shape.js';
import { type KeyPath, problemIn } from '../../config/yaml/finding.js';
import { readYaml } from '../../config/yaml/read-yaml.js';
import { SkillError } from '../../core/errors.js';
import type { Json, JsonObject } from '../../core/json.js';
import { MANIFEST, SKILLS } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { formatProblem, type Problem } from '../../core/problem.js';
import { KINDS, kindOf } from '../../kinds/kinds.js';
import { DiskCache } from '../../store/disk-cache.js';
import { placesOf } from '../../sandbox/programs/program-settings.js';
import { testFilesIn } from './test-files.js';

const SETTINGS = 'skillyard.yaml';

export type TestSettings = Pick<Settings, 'sandbox' | 'limits' | 'programs'>;

/** A folder whose manifest has been read. */
export interface Found {
  dir: string;
  /** Relative to `dir`. */
  folder: string;
  read: ReadManifest;
}

/** A skill as it was read once, to be copied into each throw-away project. */
export interface Subject {
  /** Where its copy goes. */
  folder: string;
  manifest: Manifest;
  /** The bytes of skill.yaml, its keys, and its examples in full. A SKILL.md alone has none. */
  text: Buffer | undefined;
  written: JsonObject;
  /** From `YamlFile.typedAt`. */
  typed: Json;
  examples: WrittenExample[];
  /** Its examples as another manifest's schemas mean them. */
  examplesFor?(manifest: Manifest): WrittenExample[];
  lineOf(path: KeyPath): number | undefined;
  files: Files;
}

/** Reads skills without opening their project, so that nothing is written there and no `${VARIABLE}` is needed. */
export class Subjects {
  readonly settings: TestSettings;
  readonly #projectDir: string | undefined;
  readonly #shared: SharedCode | undefined;
  #all: Promise<{ found: Found[]; problems: Problem[] }> | undefined;

  constructor(projectDir: string | undefined, settings = readSettings(projectDir)) {
    this.#projectDir = projectDir;
    this.settings = settings;
    this.#shared =
      projectDir === undefined ? undefined : new SharedCode({ dir: projectDir, limits: () => settings.limits });
  }

  get inProject(): boolean {
    return this.#projectDir !== undefined;
  }

  all(): Promise<{ found: Found[]; problems: Problem[] }> {
    return (this.#all ??= this.#discover());
  }

  async find(dir: string, folder: string, children?: SkillFolder['children']): Promise<Found> {
    children ??= readdirSync(join(dir, folder), { withFileTypes: true });
    // The cache is never saved, and has no file.
    const options = {
      dir,
      kinds: KINDS,
      cache: new DiskCache<ReadManifest>('', ''),
      maxBytes: this.settings.limits.manifest_bytes,
    };
    const read = await readManifest({ folder, children }, options);
    return { dir, folder, read: read.undescribed ?? read };
  }

  /** Throws a `BuildFailure`, with files relative to the skill. */
  async load({ dir, folder, read }: Found, placedAt = folder): Promise<Subject> {
    const { manifest } = read;
    if (!manifest) throw new BuildFailure(read.problems);
    const { limits } = this.settings;
    const { files: own } = await readSource(dir, folder, limits);
    // A draft, a submission or a download lies elsewhere, and gets none of the project's code.
    const isOwn = dir === this.#projectDir && folder.startsWith(`${SKILLS}/`);
    const shared = isOwn && kindOf(manifest).traits.ownCode ? this.#shared : undefined;
    const files = (await shared?.gather(folder, own, manifest.entry, testFilesIn(own)))?.files ?? own;
    const subject = { folder: placedAt, manifest, files };
    if (kindOf(manifest).traits.manualOnly)
      return { ...subject, text: undefined, written: {}, typed: null, examples: [], lineOf: () => undefined };
    const text = readBounded(join(dir, folder, MANIFEST), limits.manifest_bytes, 'limits.manifest_bytes');
    const yaml = readYaml(MANIFEST, text);
    const keys = Object.fromEntries(Object.entries(yaml.value ?? {}).filter(([key]) => !key.startsWith('x-')));
    // This mends the values in place, as it does when the skill is served.
    checkShape((await manifestSchema(KINDS)).loose(), keys, yaml);
    const { examples = [], ...written } = keys;
    const cans = manifest.dependencies.length > 0 || manifest.fallback_skill_id !== undefined;
    const others = cans ? (await this.all()).found.flatMap((each) => each.read.manifest ?? []) : [];
    const lineOf = (path: KeyPath): number => yaml.lineOf(path);
    const examplesFor = (by: Manifest): WrittenExample[] =>
      exampleSchema.array().parse(typedExamples(examples, by, yaml, others));
    return {
      ...subject,
      text,
      written,
      typed: yaml.typedAt([]),
      examples: examplesFor(manifest),
      examplesFor,
      lineOf,
    };
  }

  async #discover(): Promise<{ found: Found[]; problems: Problem[] }> {
    const dir = this.#projectDir;
    if (dir === undefined) return { found: [], problems: [] };
    const { skills, problems } = discover(SKILLS, false, { dir, enter: undefined });
    const found: Found[] = [];
    for (const { folder, children, nested } of skills) {
      const one = await this.find(dir, folder, children);
      if (!nested || one.read.manifest) found.push(one);
    }
    return { found: found.sort((a, b) => (a.folder < b.folder ? -1 : 1)), problems };
  }
}

export function identityOf({ folder, read }: Found): { id: string; version: string } {
  const { id = folder.slice(folder.lastIndexOf('/') + 1), version = '0.0.0' } = read.manifest ?? read.remains ?? {};
  return { id, version };
}

function readSettings(dir: string | undefined): TestSettings {
  const schema = settingsSchema.pick({ sandbox: true, limits: true, programs: true }).strip();
  if (dir === undefined || !existsSync(join(dir, SETTINGS))) return schema.parse({}) as TestSettings;
  const yaml = readYaml(SETTINGS, readFileSync(join(dir, SETTINGS)));
  const { data, findings } = checkShape(schema, yaml.value ?? {}, yaml);
  const problems = [...yaml.problems, ...findings.map((found) => problemIn(SETTINGS, found, yaml.lineOf(found.path)))];
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (!data || errors.length > 0) throw new SkillError('INVALID_INPUT', errors.map(formatProblem).join('\n'));
  const { caller_calls_per_minute: _, ...limits } = data.limits;
  return { sandbox: data.sandbox, limits, programs: { ...data.programs, places: placesOf(data.programs, dir) } };
}
