import { problemIn, quote } from '../config/yaml/finding.js';
import { isObject, type JsonObject } from '../core/json.js';
import type { Problem } from '../core/problem.js';
import { lockedPackages } from './carried-packages.js';
import { PACKAGE } from './package-file.js';

/** Compares `install_scripts` with a production lockfile. An empty list says that the author wants no script to run. */
export function scriptWarnings(lock: JsonObject, allowed: readonly string[] | undefined): Problem[] {
  if (allowed?.length === 0) return [];
  const packages = lockedPackages(lock, [process]);
  const nameOf = ({ path }: { path: string }): string => path.split('node_modules/').at(-1) as string;
  const wanting = new Set(packages.filter(({ locked }) => needsScript(locked)).map(nameOf));
  const unlisted = [...wanting].filter((name) => !allowed?.includes(name));
  const line = [...(allowed ?? []), ...unlisted].map((name) => (name.startsWith('@') ? `'${name}'` : name)).join(', ');
  const otherwise = allowed ? '' : ', or "install_scripts: []" if it works without';
  // Another system may install an optional package that this one does not.
  const present = Object.keys(lock.packages as JsonObject).map((path) => nameOf({ path }));
  return [
    ...unlisted.map((name) => ({
      message: `The dependency ${quote(name)} needs its install script, which is not run.`,
      fix: `Add "install_scripts: [${line}]" to skill.yaml${otherwise}.`,
    })),
    ...(allowed ?? [])
      .filter((name) => !present.includes(name))
      .map((name) => ({
        message: `install_scripts names ${quote(name)}, which is not among the dependencies.`,
        fix: 'Correct the name in skill.yaml, or remove it.',
      })),
  ].map((finding) => problemIn(PACKAGE, { severity: 'warning', ...finding }));
}

/** A package that ships binaries, in packages for each system or for node-gyp-build, has its script only as a last resort. */
function needsScript({
  hasInstallScript,
  optional,
  optionalDependencies,
  dependencies,
}: Record<string, unknown>): boolean {
  const perSystem = Object.keys(optionalDependencies ?? {}).some((name) => name.includes(process.platform));
  const shipsBinaries = perSystem || (isObject(dependencies) && 'node-gyp-build' in dependencies);
  return hasInstallScript === true && optional !== true && !shipsBinaries;
}
