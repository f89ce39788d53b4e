import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type CodeServices, FolderCode } from '../build/folder-code.js';
import { NO_CODE } from '../build/no-code.js';
import type { SettingsFile } from '../config/settings-file.js';
import { isError } from '../config/yaml/finding.js';
import { MANIFEST, MANUAL } from '../core/layout.js';
import type { Manifest } from '../core/manifest.js';
import type { Problem } from '../core/problem.js';
import type { Skill } from '../core/skill.js';
import { grantFolders } from './grant-folders.js';
import { type CheckSteps, kindIn, type ManifestKind } from './manifest/manifest-kind.js';
import { type ReadManifest, resolveConfigOf } from './manifest/manifest-reader.js';

/** One skill folder. An edit to its manifest or settings makes a new entry; the state of its code shows at once. */
export interface CatalogEntry {
  readonly id: string;
  readonly version: string;
  readonly folder: string;
  readonly description: string;
  /** Absent when the manifest is broken. */
  readonly kind?: ManifestKind | undefined;
  /** Absent when the manifest or config is broken, or another folder has the same id and version. */
  readonly skill: Skill | undefined;
  /** Those that it listens for, as far as they can be read. */
  readonly events?: string[];
  readonly problems: Problem[];
  readonly broken: boolean;
  /** The schemas in its code are being read, and it has no `skill` until then. */
  readonly pending?: boolean;
}

export interface EntryServices extends CodeServices, Pick<Skill, 'placeOf'> {
  kinds: readonly ManifestKind[];
  settings: SettingsFile;
}

export class Entry implements CatalogEntry {
  readonly id: string;
  readonly version: string;
  readonly folder: string;
  readonly description: string;
  readonly read: ReadManifest;
  readonly kind: ManifestKind | undefined;
  readonly code: FolderCode;
  checkSteps: CheckSteps | undefined;
  /** The problems that come from other folders. The catalog sets them. */
  relations: Problem[] = [];
  /** What was last worked out from its steps, if it has any. */
  derived: { basis: string; skill: Skill; problems: Problem[] } | undefined;
  /** Takes the place of `skill` while the schemas in its code are unread. It serves only to read them. */
  unreadSkill: Skill | undefined;
  #skill: Skill | undefined;
  #problems: Problem[] = [];

  /** `previous` is what the folder held before the edit. */
  static async create(
    folder: string,
    read: ReadManifest,
    previous: Entry | undefined,
    services: EntryServices,
  ): Promise<Entry> {
    const entry = new Entry(folder, read, previous, services);
    entry.#problems = read.problems.map((problem) => ({ ...problem, file: placed(folder, problem.file) }));
    entry.checkSteps = await entry.kind?.steps?.loadCheck();
    await entry.#configure(services, previous && previous.#skill);
    const same = previous?.read === read && previous.#skill === entry.#skill;
    return same && isDeepStrictEqual(previous.#problems, entry.#problems) ? previous : entry;
  }

  private constructor(folder: string, read: ReadManifest, previous: Entry | undefined, services: EntryServices) {
    const known = read.manifest ?? read.remains;
    this.id = known?.id ?? previous?.id ?? posix.basename(folder);
    this.version = known?.version ?? previous?.version ?? '0.0.0';
    this.description = known?.description ?? previous?.description ?? '';
    this.folder = folder;
    this.read = read;
    this.kind = read.manifest && kindIn(services.kinds, read.manifest);
    // The earlier code must not stand in under a new id, or for a kind that has no code. A broken manifest keeps it.
    const same = previous?.id === this.id && mayHaveCode(this.kind) === mayHaveCode(previous.kind);
    this.code = same ? previous.code : new FolderCode(folder, services);
  }

  /** The file that declares it. */
  get file(): string {
    return `${this.folder}/${this.kind?.traits.manualOnly ? MANUAL : MANIFEST}`;
  }

  /** The skill as its own folder and settings have it, whatever other folders hold. */
  get written(): Skill | undefined {
    return this.#skill;
  }

  get manifest(): Manifest | undefined {
    return this.derived?.skill.manifest ?? this.read.manifest;
  }

  get skill(): Skill | undefined {
    return this.relations.some(isError) ? undefined : (this.derived?.skill ?? this.#skill);
  }

  get events(): string[] {
    const { manifest, remains } = this.read;
    return manifest?.triggers.flatMap((each) => ('event' in each ? each.event : [])) ?? remains?.events ?? [];
  }

  get problems(): Problem[] {
    const line = this.read.lines.entry;
    // The only key of the manifest that the code can be at odds with is `entry`.
    const ofCode = (this.#skill ? this.code.problems : []).map((problem) =>
      line && problem.file === `${this.folder}/${MANIFEST}` ? { ...problem, line } : problem,
    );
    const problems = [...this.#problems, ...this.relations, ...ofCode];
    return [...problems.filter(isError), ...problems.filter((problem) => !isError(problem))];
  }

  get pending(): boolean {
    return this.unreadSkill !== undefined && this.read.unread === 'pending';
  }

  get broken(): boolean {
    return !this.skill || this.code.failed;
  }

  async #configure({ settings, placeOf }: EntryServices, previous: Skill | undefined): Promise<void> {
    const { manifest, defaults, lines, fromCode, unread } = this.read;
    if (!manifest || !defaults || !this.kind) return;
    const { id, version, folder } = this;
    const { name: kind, traits } = this.kind;
    const code = traits.sandboxed ? this.code : NO_CODE;
    const { skills } = settings.current;
    const given = Object.hasOwn(skills, id) ? skills[id] : undefined;
    const { config, problems } = given?.config ? await resolveConfigOf(manifest, given.config, given.typed) : defaults;
    for (const found of problems) {
      this.#problems.push(settings.locate({ ...found, path: ['skills', id, 'config', ...found.path], keyOnly: true }));
    }
    const { folders, findings } = grantFolders(manifest, given?.folders);
    this.#problems.push(...findings.map((found) => settings.locate(found)));
    if (problems.length + findings.length > 0) return;
    const allowedHosts = given?.allowed_hosts ?? manifest.network_policy.allowed_hosts;
    const stated = Object.keys(lines);
    const skill = {
      id,
      version,
      folder,
      manifest,
      kind,
      traits: { ...traits, ...this.kind.traitsOf?.(manifest) },
      stated,
      ...(fromCode && { fromCode }),
      config,
      allowedHosts,
      ...(folders && { folders }),
      code,
      ...(placeOf && { placeOf }),
    };
    if (unread) this.unreadSkill = skill;
    else this.#skill = previous?.code === code && isDeepStrictEqual(skill, previous) ? previous : skill;
  }
}

/** Shared code is named by its path from the project. */
function placed(folder: string, file: string): string {
  return file.startsWith('../') ? posix.join(folder, file) : `${folder}/${file}`;
}

function mayHaveCode(kind: ManifestKind | undefined): boolean {
  return !kind || kind.traits.sandboxed === true;
}
