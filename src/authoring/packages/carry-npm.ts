import { hash } from 'node:crypto';
import { BuildFailure } from '../../build/build-failure.js';
import { CARRIED, isCurrent, lockedPackages, withTarball } from '../../build/carried-packages.js';
import { LOCKFILE, planDependencies } from '../../build/dependency-plan.js';
import { downloadTarballs, resolveLock } from '../../build/install.js';
import { PACKAGE } from '../../build/package-file.js';
import type { Files } from '../../build/source.js';
import type { Limits } from '../../config/settings.js';
import { inScratch } from './scratch.js';

export interface Carried {
  /** The lockfile and the tarballs. */
  files: Files;
  /** `name@version` of each. */
  specs: string[];
  unpackedBytes: number;
  /** The skill had no lockfile, so its versions were chosen just now. */
  resolved: boolean;
}

/** Optional packages for all of these go along, so the package does not depend on where it was made. */
const MACHINES = ['linux', 'darwin'].flatMap((platform) => ['x64', 'arm64'].map((arch) => ({ platform, arch })));
const OTHER_LOCKS = ['npm-shrinkwrap.json', 'yarn.lock', 'pnpm-lock.yaml', 'bun.lock', 'bun.lockb'];

/** What `carryNpm` gives anew. Lockfiles also name development packages, and registries with their passwords. */
export function isReplaced(path: string): boolean {
  return path === LOCKFILE || OTHER_LOCKS.includes(path) || (path.startsWith(`${CARRIED}/`) && path.endsWith('.tgz'));
}

/** Gathers the registry's own tarballs of a skill's production dependencies. Throws a `BuildFailure`. */
export async function carryNpm(source: Files, limits: Limits): Promise<Carried | undefined> {
  const { plan } = planDependencies(source);
  if (!plan) return undefined;
  const options = { limits, signal: new AbortController().signal };
  const lock = plan.lock ?? (await inScratch((folder) => resolveLock(plan, folder, options)));
  if (!isCurrent(lock)) {
    throw BuildFailure.of(
      LOCKFILE,
      `The lockfile does not match ${PACKAGE}.`,
      'Run "npm install" in the skill\'s folder.',
    );
  }
  const wanted = lockedPackages(lock, MACHINES);
  const missing = [...new Set(wanted.filter(({ file }) => !source.has(file)).map(({ spec }) => spec))];
  const downloaded = await inScratch((folder) => downloadTarballs(missing, folder, options));
  const files: Files = new Map();
  let unpackedBytes = 0;
  for (const one of wanted) {
    const { tarball } = withTarball(one, source.get(one.file) ?? (downloaded[missing.indexOf(one.spec)] as Buffer));
    one.locked.integrity ??= `sha512-${hash('sha512', tarball, 'base64')}`;
    files.set(one.file, tarball);
    // A gzip file ends with its size before compression.
    unpackedBytes += tarball.readUInt32LE(tarball.length - 4);
  }
  files.set(LOCKFILE, Buffer.from(`${JSON.stringify(lock, null, 2)}\n`));
  return { files, specs: [...new Set(wanted.map(({ spec }) => spec))], unpackedBytes, resolved: !plan.lock };
}
