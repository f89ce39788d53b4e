import satisfies from 'semver/functions/satisfies.js';
import { problemIn, quote } from '../config/yaml/finding.js';
import { isObject, type JsonObject } from '../core/json.js';
import type { Problem } from '../core/problem.js';
import { digestOf } from '../store/digest.js';
import { BuildFailure } from './build-failure.js';
import { type CarriedPackage, findCarried } from './carried-packages.js';
import { DEPENDENCY_KEYS, dependenciesOf, PACKAGE, packageFileOf } from './package-file.js';
import type { Files } from './source.js';

/** All that npm is shown of a skill. */
export interface DependencyPlan {
  /** Equal for skills that can share one installation. */
  key: string;
  description: JsonObject;
  lock: JsonObject | undefined;
  /** Set where the skill brings along all that this machine needs, so that npm has nothing to do. */
  carried: CarriedPackage[] | undefined;
}

export const LOCKFILE = 'package-lock.json';

/** A range or a tag, perhaps under an alias. Paths, URLs and git shorthands all have a character that this excludes. */
const FROM_REGISTRY = /^(npm:(@[\w.-]+\/)?\w[\w.-]*(@|$))?(?!\.)(?!.*\.(tgz|tar|tar\.gz)$)[\w.*^~<>=|+ -]*$/i;
const PACKAGE_NAME = /^(@\w[\w.-]*\/)?[\w-][\w.-]*$/;
const USE_REGISTRY = 'Use a version from an npm registry, or copy the code into the skill and import it by its path.';

export function planDependencies(files: Files): { plan: DependencyPlan | undefined; warnings: Problem[] } {
  const written = packageFileOf(files, PACKAGE);
  checkEngine(written);
  if (dependenciesOf(written).length === 0) return { plan: undefined, warnings: [] };
  checkSources(PACKAGE, [...dependenciesOf(written), ...overridesOf(written.overrides)]);

  const kept = [...DEPENDENCY_KEYS, 'peerDependenciesMeta', 'overrides'];
  const description = Object.fromEntries(Object.entries(written).filter(([key]) => kept.includes(key)));
  const lockfile = ['npm-shrinkwrap.json', LOCKFILE].find((name) => files.has(name));
  const lock =
    lockfile === undefined ? undefined : productionLock(lockfile, packageFileOf(files, lockfile), description);
  const carried = lock && findCarried(files, lock);
  // Tarballs are part of the key, so that one skill's never stand in for what another gets from the registry.
  const tarballs = carried?.map(({ tarball }) => tarball) ?? [];
  const key = digestOf([JSON.stringify([description, lock]), process.platform, process.arch, ...tarballs]);
  const finding = { message: 'This lockfile is not read, so versions may differ from it.', fix: `Add a ${LOCKFILE}.` };
  const warnings = ['yarn.lock', 'pnpm-lock.yaml', 'bun.lock']
    .filter((name) => !lock && files.has(name))
    .map((name) => problemIn(name, { severity: 'warning', ...finding }));
  return { plan: { key, description, lock, carried }, warnings };
}

/**
 * Keeps the versions and checksums of what runs in production. Addresses are dropped, so that every package comes
 * from the operator's registry and a lockfile cannot send the host anywhere else.
 */
export function productionLock(file: string, lock: JsonObject, description: JsonObject): JsonObject {
  if (!isObject(lock.packages)) {
    throw BuildFailure.of(file, 'This lockfile has a format older than npm 7.', 'Run "npm install" to renew it.');
  }
  const packages: JsonObject = { '': description };
  for (const [path, locked] of Object.entries(lock.packages)) {
    if (!isObject(locked) || locked.dev === true || !path.startsWith('node_modules/')) continue;
    const { resolved = 'https:', ...rest } = locked;
    // A link to a folder that only development needs carries no mark of its own.
    const target = locked.link === true && typeof resolved === 'string' ? lock.packages[resolved] : undefined;
    if (isObject(target) && target.dev === true) continue;
    const named = path
      .slice('node_modules/'.length)
      .split('/node_modules/')
      .every((name) => PACKAGE_NAME.test(name));
    if (!named || locked.link || typeof resolved !== 'string' || !/^https?:/.test(resolved)) {
      throw BuildFailure.of(file, `${quote(path)} does not come from an npm registry.`, USE_REGISTRY);
    }
    checkSources(file, [
      [typeof locked.name === 'string' ? locked.name : 'version', locked.version ?? ''],
      ...dependenciesOf(locked),
    ]);
    packages[path] = rest;
  }
  return { lockfileVersion: 3, requires: true, packages };
}

function checkEngine({ engines }: JsonObject): void {
  const range = isObject(engines) ? engines.node : undefined;
  if (typeof range !== 'string' || satisfies(process.versions.node, range, { includePrerelease: true })) return;
  const message = `The skill needs Node ${quote(range)}, and Skillyard runs on ${process.versions.node}.`;
  throw BuildFailure.of(PACKAGE, message, 'Run Skillyard on such a version, or widen "engines".');
}

function checkSources(file: string, dependencies: [string, unknown][]): void {
  for (const [name, range] of dependencies) {
    if (PACKAGE_NAME.test(name) && typeof range === 'string' && FROM_REGISTRY.test(range)) continue;
    // The range is not quoted: a URL may hold a password.
    throw BuildFailure.of(file, `The dependency ${quote(name)} does not come from an npm registry.`, USE_REGISTRY);
  }
}

function overridesOf(overrides: unknown): [string, unknown][] {
  return Object.values(isObject(overrides) ? overrides : {}).flatMap((value): [string, unknown][] => {
    if (isObject(value)) return overridesOf(value);
    return typeof value === 'string' && value.startsWith('$') ? [] : [['overrides', value]];
  });
}
