import { hash } from 'node:crypto';
import type { Files } from '../../build/source.js';
import type { Limits } from '../../config/settings.js';
import { quote } from '../../config/yaml/finding.js';
import { SkillError } from '../../core/errors.js';
import { isLeftOut } from '../../core/layout.js';

export type SizeLimits = Pick<Limits, 'code_bytes' | 'code_files'>;

const MAX_PATH_BYTES = 1024;
const MAX_NAME_BYTES = 255;
const MAX_PATH_DEPTH = 32;

/** Names the files and nothing else, so it is the same for an archive, a folder and a commit. */
export function digestOfFiles(files: Files): string {
  const listing = sortedPaths(files).map((path) => `${hash('sha256', files.get(path) as Buffer)}  ${path}\n`);
  return `sha256:${hash('sha256', listing.join(''))}`;
}

/** By their UTF-8 bytes, which no locale changes. */
export function sortedPaths(files: Files): string[] {
  return Array.from(files.keys(), (path) => Buffer.from(path))
    .sort((a, b) => a.compare(b))
    .map(String);
}

/** Whether the path can be joined to a folder and stay inside it, on any system. */
export function staysInside(path: string): boolean {
  return !/[\\\p{Cc}\ufffd]|^[a-z]:/iu.test(path) && path.split('/').every((name) => !/^\.{0,2}$/.test(name));
}

/** Judges each file of a package by its name and size, before its content is read. */
export class EntryChecker {
  readonly #limits: SizeLimits;
  /** By the name that a disk which ignores letter case would see. A folder's ends in a slash. */
  readonly #taken = new Map<string, string>();
  #bytes = 0;

  constructor(limits: SizeLimits) {
    this.#limits = limits;
  }

  /** `root` is the folder of the skill that holds it. In a collection, that may lie in a dot-folder. */
  check(path: string, size: number, root = ''): void {
    const names = path.split('/');
    if (!staysInside(path)) throw refusal(path, "leaves the skill's folder, or is not a plain path");
    if (path.slice(root.length).split('/').some(isLeftOut))
      throw refusal(path, 'is a dotfile or in a folder of installed packages');
    const long = Buffer.byteLength(path) > MAX_PATH_BYTES || names.some((n) => Buffer.byteLength(n) > MAX_NAME_BYTES);
    if (long || names.length > MAX_PATH_DEPTH) throw refusal(path, 'has too long or too deep a path');
    for (let depth = 1; depth <= names.length; depth++) {
      const part = names.slice(0, depth).join('/');
      const key = part.normalize('NFC').toLowerCase();
      const spelling = depth < names.length ? `${part}/` : part;
      const earlier = this.#taken.get(key);
      if (earlier !== undefined && (earlier !== spelling || depth === names.length)) {
        throw refusal(path, `is a duplicate of ${quote(earlier)}`);
      }
      this.#taken.set(key, spelling);
    }
    this.#bytes += size;
    if (this.#taken.size > this.#limits.code_files) throw pastLimit('code_files', this.#limits);
    if (this.#bytes > this.#limits.code_bytes) throw pastLimit('code_bytes', this.#limits);
  }
}

export function refusal(path: string, reason: string): SkillError {
  const fix = 'A package holds only plain files with distinct names inside its own folder.';
  return new SkillError('INVALID_INPUT', `${quote(path)} ${reason}. ${fix}`);
}

export function pastLimit(name: keyof SizeLimits, limits: SizeLimits): SkillError {
  const amount = `${limits[name]} ${name === 'code_files' ? 'files and folders' : 'bytes'}`;
  return new SkillError(
    'TOO_LARGE',
    `The package has more than ${amount} (limits.${name}). Make it smaller, or raise the limit in skillyard.yaml.`,
    { details: { limit: `limits.${name}` } },
  );
}
