import { hash } from 'node:crypto';
import satisfies from 'semver/functions/satisfies.js';
import validRange from 'semver/ranges/valid.js';
import { isObject, type JsonObject } from '../core/json.js';
import { BuildFailure } from './build-failure.js';
import type { Files } from './source.js';

/** One package of a production lockfile. */
export interface LockedPackage {
  /** Where it is installed, such as `node_modules/a/node_modules/b`. */
  path: string;
  /** `name@version` in the registry. */
  spec: string;
  /** Where a skill carries its tarball. */
  file: string;
  locked: Record<string, unknown>;
}

export interface CarriedPackage extends LockedPackage {
  tarball: Buffer;
}

export interface Machine {
  platform: string;
  arch: string;
}

export const CARRIED = 'npm-packages';

/** What any of these machines installs. A bundled package comes inside the tarball of its parent. */
export function lockedPackages(lock: JsonObject, machines: Machine[]): LockedPackage[] {
  return Object.entries(lock.packages as JsonObject).flatMap(([path, locked]) => {
    if (path === '' || !isObject(locked) || locked.inBundle) return [];
    const fits = ({ platform, arch }: Machine): boolean => admits(locked.os, platform) && admits(locked.cpu, arch);
    if (locked.optional && !machines.some(fits)) return [];
    const name = typeof locked.name === 'string' ? locked.name : path.split(/(?:^|\/)node_modules\//).at(-1);
    const spec = `${name}@${typeof locked.version === 'string' ? locked.version : ''}`;
    return [{ path, spec, file: `${CARRIED}/${spec.replace('/', '+')}.tgz`, locked }];
  });
}

/** Undefined unless the skill carries every package that this machine needs. */
export function findCarried(files: Files, lock: JsonObject): CarriedPackage[] | undefined {
  const needed = lockedPackages(lock, [process]);
  if (needed.length === 0 || !needed.every(({ file }) => files.has(file)) || !isCurrent(lock)) return undefined;
  return needed.map((one) => withTarball(one, files.get(one.file) as Buffer));
}

/** Throws unless the tarball is the one that the lockfile names. */
export function withTarball(one: LockedPackage, tarball: Buffer): CarriedPackage {
  const { integrity } = one.locked;
  const sums = ['sha512', 'sha384', 'sha256', 'sha1'].map((name) => `${name}-${hash(name, tarball, 'base64')}`);
  if (typeof integrity !== 'string' || sums.some((sum) => integrity.includes(sum))) return { ...one, tarball };
  const message = `The tarball of ${one.spec} does not match its checksum in the lockfile.`;
  throw BuildFailure.of(one.file, message, 'Check where it came from, and pack the skill again.');
}

/** Whether the lockfile has every dependency that package.json asks for. */
export function isCurrent(lock: JsonObject): boolean {
  const packages = lock.packages as Record<string, JsonObject | undefined>;
  return Object.entries(packages['']?.dependencies ?? {}).every(([name, range]) => {
    const version = packages[`node_modules/${name}`]?.version;
    return typeof version === 'string' && (!validRange(range as string) || satisfies(version, range as string));
  });
}

/** By npm's rules for `os` and `cpu`. */
function admits(stated: unknown, value: string): boolean {
  const list = [stated ?? []].flat().map(String);
  if (list.includes(`!${value}`)) return false;
  return list.includes(value) || list.includes('any') || list.every((item) => item.startsWith('!'));
}
