import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmdirSync,
  symlinkSync,
  unlinkSync,
} from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { PACKAGE, parsePackageFile } from '../../build/package-file.js';
import { REQUIREMENTS } from '../../build/requirements.js';
import { isObject } from '../../core/json.js';
import { MANUAL } from '../../core/layout.js';
import type { Skill } from '../../core/skill.js';
import { type BundledFile, listBundle, readBundled } from '../instructions/bundle.js';
import type { Wanted } from './packages.js';

const LIMITS = { files: 5000, bytes: 256 * 1024 * 1024 };
/** The folder that holds a copy. By this name, a link that a crash left behind is known. */
export const COPY_FOLDER = 'read-only-skills';
const SCRIPT_IN_TEXT = /(?:\b(?:python3?|node|bash|sh) |(?<![\w.])\.\/)(\w[\w.-]*\.\w+)/g;
const FOLDERS_IN_TEXT = /(?<![\w/~$}.-])(?:\.\/)?((?:\.?\w[\w.-]*\/)+)/g;
const CHANGE_OF_FOLDER = /\b(?:cd|pushd) +["']?(?:\.\/)?([^\s"';&|)]+)/g;
const MAX_ALIASES = 64;

/**
 * The files of a skill that its callers may read. A shell gets a copy, since the folder itself may also hold code,
 * hidden files and other skills.
 */
export class SkillFiles {
  readonly skill: Skill;
  readonly bundle: ReadonlyMap<string, BundledFile>;

  constructor(dir: string, skill: Skill) {
    this.skill = skill;
    this.bundle = listBundle(dir, skill, LIMITS);
  }

  /** Changes whenever a file may have. */
  get stamp(): string {
    return JSON.stringify([this.skill.folder, ...this.bundle]);
  }

  /** From the lists of packages beside SKILL.md and beside its scripts. */
  get wanted(): Wanted {
    const beside = (name: string): string[] => [name, `scripts/${name}`].filter((path) => this.bundle.has(path));
    const npm = beside(PACKAGE).flatMap((path) => {
      try {
        const { dependencies } = parsePackageFile(this.read(path));
        return isObject(dependencies) ? Object.entries(dependencies) : [];
      } catch {
        // Node says what is wrong with the file, to the command that needs it.
        return [];
      }
    });
    const lists = beside(REQUIREMENTS).map((path) => new TextDecoder().decode(this.read(path)));
    return { pip: lists.join('\n'), npm: Object.fromEntries(npm) };
  }

  read(path: string): Buffer {
    return readBundled(this.skill.id, path, this.bundle.get(path)?.real);
  }

  /** Archives and checkouts often lose the mode that lets a script run, so every file gets it. */
  async copyTo(folder: string): Promise<void> {
    for (const [path, { real }] of this.bundle) {
      const target = join(folder, path);
      mkdirSync(dirname(target), { recursive: true });
      await copyFile(real, target);
      chmodSync(target, 0o755);
    }
  }

  /**
   * The other paths by which SKILL.md names its files, each with the file's own path. It may start at its repository's
   * root, as in `skills/pdf/scripts/fill.py`, or in its scripts' folder, as in `python fill.py`.
   */
  get aliases(): [alias: string, path: string][] {
    const text = this.read(MANUAL).toString();
    const names = [basename(this.skill.folder), this.skill.id];
    const aliases = new Map<string, string>();
    for (const [, path = ''] of text.matchAll(FOLDERS_IN_TEXT)) {
      const parts = path.split('/');
      const at = parts.findLastIndex((part) => names.includes(part));
      if (at !== -1) aliases.set(parts.slice(0, at + 1).join('/'), '.');
    }
    for (const [, name = ''] of text.matchAll(SCRIPT_IN_TEXT))
      if (this.bundle.has(`scripts/${name}`)) aliases.set(name, `scripts/${name}`);
    return [...aliases].slice(0, MAX_ALIASES);
  }
}

/**
 * Shows a skill's copy in a workspace, as links, for the length of one command. What the workspace has of the same name
 * is never replaced. No command may run while links are made or removed.
 */
export class SkillLinks {
  /** The skill's files that the workspace's own hide. */
  readonly hidden: string[] = [];
  readonly #work: string;
  readonly #entered: string[];
  readonly #links: string[] = [];
  readonly #folders: string[] = [];

  /** A folder that `command` enters is a real one, so that it can write there and `..` leads back to the workspace. */
  constructor(work: string, command: string) {
    this.#work = work;
    this.#entered = Array.from(command.matchAll(CHANGE_OF_FOLDER), ([, path]) => `${path}/`).slice(0, MAX_ALIASES);
  }

  add(copy: string, aliases: SkillFiles['aliases']): void {
    const own = readdirSync(copy);
    for (const name of own) this.#link(join(copy, name), name);
    for (const [alias, path] of aliases) {
      const parts = alias.split('/');
      if (own.includes(parts[0] as string)) continue;
      const parents = parts.slice(0, -1).map((_, at) => parts.slice(0, at + 1).join('/'));
      if (parents.every((parent) => this.#makeFolder(parent))) this.#link(join(copy, path), alias);
    }
  }

  remove(): void {
    for (const path of this.#links) attempt(() => this.#isDirect(path) && removeSkillLink(join(this.#work, path)));
    for (const path of this.#folders.toReversed())
      attempt(() => this.#isDirect(path) && rmdirSync(join(this.#work, path)));
  }

  #link(source: string, path: string): void {
    const target = join(this.#work, path);
    removeSkillLink(target);
    if (this.#entered.some((each) => each.startsWith(`${path}/`)) && lstatSync(source).isDirectory())
      this.#makeFolder(path);
    const there = lstatSync(target, { throwIfNoEntry: false });
    if (!there) {
      symlinkSync(source, target);
      this.#links.push(path);
    } else if (there.isDirectory() && lstatSync(source).isDirectory()) {
      for (const name of readdirSync(source)) this.#link(join(source, name), `${path}/${name}`);
    } else this.hidden.push(path);
  }

  #makeFolder(path: string): boolean {
    const there = lstatSync(join(this.#work, path), { throwIfNoEntry: false });
    if (there) return there.isDirectory();
    mkdirSync(join(this.#work, path));
    this.#folders.push(path);
    return true;
  }

  /** The command may have put a link in place of a folder on the way, which the host must not follow. */
  #isDirect(path: string): boolean {
    const parent = dirname(path);
    return parent === '.' || (this.#isDirect(parent) && lstatSync(join(this.#work, parent)).isDirectory());
  }
}

/** Does nothing unless the path is a link into some copy of a skill. */
export function removeSkillLink(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (readlinkSync(path).includes(`/${COPY_FOLDER}/`)) unlinkSync(path);
}

/** The command may have moved, locked or filled what was made for it. */
function attempt(action: () => unknown): void {
  try {
    action();
  } catch {}
}
