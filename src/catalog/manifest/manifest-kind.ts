import type { ZodType } from 'zod';
import type { Builder } from '../../build/builder.js';
import type { Settings } from '../../config/settings.js';
import type { Finding } from '../../config/yaml/finding.js';
import type { YamlFile } from '../../config/yaml/read-yaml.js';
import type { JsonObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import type { Problem } from '../../core/problem.js';
import type { Skill } from '../../core/skill.js';
import type { Traits } from '../../core/traits.js';
import type { Places } from './places.js';

/** The part of a kind that the catalog needs. Its functions import their code when called, so that a start stays quick. */
export interface ManifestKind {
  readonly name: string;
  /** What its manifests have as `kind`, where that is not its name. Listings and stored digests rely on the value. */
  readonly listedAs?: string;
  readonly traits: Traits;
  /** The traits that only some of its skills have. */
  traitsOf?(manifest: Manifest): Traits | undefined;
  /** How skill.yaml declares it. */
  readonly yaml?: YamlForm;
  /** For the kind that SKILL.md alone declares. */
  checkManual?(bytes: Uint8Array, around: Surroundings): Promise<CheckedManifest>;
  /** For `check`: what this machine lacks for these skills of the kind. */
  checkNeeds?(skills: Skill[], context: NeedsContext): Promise<Problem[]>;
  /** For a kind whose manifest spells out the calls that it makes. */
  readonly steps?: {
    list(manifest: Manifest): { label: string; skill: string }[];
    loadCheck(): Promise<CheckSteps>;
  };
}

export interface YamlForm {
  /** The key that makes a skill one of this kind. */
  readonly key: string;
  /** A manifest with no kind's key is of this kind. */
  readonly isDefault?: true;
  /** The shape of `key`. Without it, `check` gets the value unchecked. */
  loadSchema?(): Promise<ZodType>;
  /** For editors and the reference: the shape of its keys that `check` gets unchecked. */
  describeKeys?(): Promise<Record<string, ZodType>>;
  /** Common keys that do nothing in this kind, beside those that need a trait which it lacks. */
  readonly ignores?: readonly string[];
  /** Further keys that only this kind takes, each with the fix for writing it in another. */
  readonly otherKeys?: Record<string, string>;
  /** Adds its findings to the context, and gives the keys that it sets in the manifest. */
  check(manifest: Manifest, written: JsonObject, context: KindContext): Promise<Partial<Manifest>>;
}

export interface KindContext {
  yaml: YamlFile;
  /** The manifest's schemas are fit to compile. */
  sound: boolean;
  findings: Finding[];
}

export interface NeedsContext {
  dir: string;
  settings: () => Settings;
  builder: Pick<Builder, 'buildPackages'>;
  /** Every skill of the project. */
  all: Skill[];
}

export interface Surroundings {
  folderName: string;
  /** A file beside it that would be the entry of a code skill. */
  code: string | undefined;
}

/** Checks a skill against the manifests of those that it calls. */
export type CheckSteps = (manifest: Manifest, manifestOf: (ref: string) => Manifest | undefined) => Finding[];

/** All that a manifest's text decides, so that it can be cached by content. Files are relative to the skill. */
export interface CheckedManifest {
  manifest?: Manifest;
  /** What could still be read of a broken manifest. */
  remains?: {
    id?: string | undefined;
    version?: string | undefined;
    description?: string | undefined;
    events?: string[];
  };
  /** The name in a SKILL.md, where it has letters that no id can hold. */
  foreignName?: string;
  /** The line of each top-level key that the author wrote. */
  lines: Record<string, number>;
  places?: Places;
  problems: Problem[];
}

export function kindIn<K extends ManifestKind>(kinds: readonly K[], manifest: Pick<Manifest, 'kind'>): K {
  const found =
    kinds.find(({ listedAs, yaml }) => listedAs === manifest.kind && yaml && yaml.key in manifest) ??
    kinds.find(({ name }) => name === manifest.kind);
  if (!found) throw new Error(`This version of Skillyard has no skills of the kind "${manifest.kind}".`);
  return found;
}

/** The top-level keys of skill.yaml that belong to a kind. */
export function keysOf({ yaml }: ManifestKind): string[] {
  return yaml ? [yaml.key, ...Object.keys(yaml.otherKeys ?? {})] : [];
}
