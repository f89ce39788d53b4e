import { isBuiltin } from 'node:module';
import { dirname, join, relative, resolve } from 'node:path';
import satisfies from 'semver/functions/satisfies.js';
import { isObject } from '../../core/json.js';
import { DEPENDENCY_KEYS } from '../package-file.js';
import { EXTENSIONS, RELATIVE } from '../resolve-own.js';
import { SCRIPT } from '../source.js';
import { admit, Refusal } from './boundary.js';
import { type Disk, foldersUp, isInside } from './disk.js';
import { membersOf, packageIn, pnpmSettings } from './members.js';
import { type Condition, matchKey, splitSpecifier, targetsOf } from './package-map.js';
import { tsconfigFor } from './tsconfig.js';

/** A package from a registry, as the package.json in `folder` declares it. */
export interface Declared {
  name: string;
  range: string;
  folder: string;
}

export type Resolved = { file: string } | { declared: Declared; subpath: string };

export interface Importer {
  disk: Disk;
  project: string;
  folder: string;
  /** From TypeScript, `./a.js` means `a.ts` first. */
  typed: boolean;
  condition: Condition;
}

const LOCAL_RANGE = /^(?:(?:file|link|portal):|workspace:(?=\.)|(?=\.\.?\/))(.*)/;
/** JSX is found so that its refusal names the cause. */
const ENDINGS = [...EXTENSIONS, '.tsx', '.jsx'];

/** Undefined for Node's own modules, and for what nothing in the workspace provides. Throws a `Refusal`. */
export function resolveImport(importer: Importer, specifier: string): Resolved | undefined {
  if (isBuiltin(specifier) || /^(node|data):/.test(specifier)) return undefined;
  const { folder, typed, condition } = importer;
  return importer.disk.once(`import ${JSON.stringify([folder, typed, condition, specifier])}`, (disk) => {
    const from = { ...importer, disk };
    if (/^(\/|file:)/.test(specifier)) throw new Refusal('is an absolute path', 'Write it relative to the file.');
    if (!RELATIVE.test(specifier))
      return byAlias(from, specifier) ?? (specifier.startsWith('#') ? byImports : byName)(from, specifier);
    const path = resolve(folder, specifier);
    const found = findFile(from, path);
    // What may not be taken is refused whether or not it exists.
    if (!found) admit(disk, from.project, path);
    return found;
  });
}

/** The folder that a dependency stands for, unless it comes from a registry. */
export function localFolder(disk: Disk, { name, range, folder }: Declared): string | undefined {
  const path = LOCAL_RANGE.exec(range)?.[1];
  if (path !== undefined) return resolve(folder, path.replaceAll('\\', '/'));
  const member = membersOf(disk).get(/^workspace:(@?[^@]+)@/.exec(range)?.[1] ?? name);
  if (range.startsWith('workspace:') && member === undefined)
    throw new Refusal('is no package of the workspace', 'List its folder under "workspaces", or correct the name.');
  if (member === undefined || range.startsWith('workspace:') || ['*', ''].includes(range)) return member;
  const version = packageIn(disk, member)?.version;
  return typeof version === 'string' && satisfies(version, range, { includePrerelease: true }) ? member : undefined;
}

function findFile(from: Importer, path: string): { file: string } | undefined {
  const { disk, project, typed } = from;
  if (!isInside(disk.root, path)) admit(disk, project, path);
  const spellings = (stem: string): string[] => {
    const source = stem.replace(/\.([cm]?)js$/, '.$1ts');
    const endings = typed ? ENDINGS : ['.js', '.json', ...ENDINGS];
    return [...(typed ? [source, stem] : [stem, source]), ...endings.map((ending) => stem + ending)];
  };
  const first = (stem: string): string | undefined => spellings(stem).find((one) => disk.isFile(one));
  let found = first(path);
  if (found === undefined && disk.stat(path)?.isDirectory()) {
    const main = packageIn(disk, admit(disk, project, path))?.main;
    found = (typeof main === 'string' ? first(join(path, main)) : undefined) ?? first(join(path, 'index'));
  }
  if (found === undefined) return undefined;
  const file = admit(disk, project, found);
  if ([found, file].every((name) => SCRIPT.test(name) || name.endsWith('.json'))) return { file };
  throw new Refusal(
    'is not JavaScript, TypeScript or JSON, and JSX is not compiled',
    "Import a module without it, or copy a data file into the skill's folder.",
  );
}

function firstFile(from: Importer, paths: string[]): { file: string } | undefined {
  for (const path of paths) {
    const found = findFile(from, path);
    if (found) return found;
  }
  return undefined;
}

function byAlias(from: Importer, specifier: string): Resolved | undefined {
  const { baseUrl, paths } = tsconfigFor(from.disk, from.project, from.folder);
  const match = paths && matchKey(paths.map, specifier);
  const mapped = ((match?.value ?? []) as string[])
    .map((path) => path.replace('*', () => match?.star ?? ''))
    // These only tell the compiler where a package's types are.
    .filter((path) => !/(^|\/)node_modules(\/|$)|\.d\.[cm]?ts$/.test(path))
    .map((path) => resolve(baseUrl ?? paths?.from ?? '', path));
  const based = baseUrl !== undefined && isInside(from.disk.root, baseUrl) ? [join(baseUrl, specifier)] : [];
  return firstFile(from, [...mapped, ...based]);
}

function byImports(from: Importer, specifier: string): Resolved | undefined {
  const { disk } = from;
  const folder = foldersUp(from.folder, disk.root).find((above) => packageIn(disk, above));
  if (folder === undefined) return undefined;
  const targets = targetsOf(packageIn(disk, folder)?.imports, specifier, from.condition);
  const [first] = targets;
  if (first !== undefined && !RELATIVE.test(first)) return byName(from, first);
  return firstFile({ ...from, typed: true }, withSources(from, folder, targets));
}

function byName(from: Importer, specifier: string): Resolved | undefined {
  const { disk } = from;
  const { name, subpath } = splitSpecifier(specifier);
  const above = foldersUp(from.folder, disk.root);
  const declared = firstDeclared(disk, above, name);
  if (!declared) {
    const own = above.find((folder) => packageIn(disk, folder)?.name === name && packageIn(disk, folder)?.exports);
    const folder = own ?? membersOf(disk).get(name);
    if (folder !== undefined) return inPackage(from, folder, subpath);
  }
  // npm and Yarn put what any member declares within reach of all.
  const reachable = declared ?? firstDeclared(disk, [...membersOf(disk).values()], name);
  if (!reachable) return undefined;
  const folder = localFolder(disk, reachable);
  return folder === undefined ? { declared: reachable, subpath } : inPackage(from, folder, subpath);
}

function firstDeclared(disk: Disk, folders: string[], name: string): Declared | undefined {
  for (const folder of folders) {
    for (const key of ['devDependencies', ...DEPENDENCY_KEYS]) {
      const listed = packageIn(disk, folder)?.[key];
      const range = isObject(listed) && Object.hasOwn(listed, name) ? listed[name] : undefined;
      if (typeof range === 'string') return { name, range: fromCatalog(disk, name, range.trim()), folder };
    }
  }
  return undefined;
}

/** pnpm keeps ranges that members have in common in pnpm-workspace.yaml. */
export function fromCatalog(disk: Disk, name: string, range: string): string {
  if (!range.startsWith('catalog:')) return range;
  const { catalog, catalogs } = pnpmSettings(disk);
  const named = range.slice('catalog:'.length) || 'default';
  const ranges = (isObject(catalogs) ? catalogs[named] : undefined) ?? catalog;
  const found = isObject(ranges) ? ranges[name] : undefined;
  return typeof found === 'string' || typeof found === 'number' ? String(found) : range;
}

function inPackage(from: Importer, place: string, subpath: string): Resolved {
  const { disk, project } = from;
  const folder = admit(disk, project, place);
  const { exports, source, main, module } = packageIn(disk, folder) ?? {};
  const plain = subpath === '.' ? [source, main, module, 'index', 'src/index'] : [subpath];
  const targets = exports
    ? targetsOf(exports, subpath, from.condition)
    : plain.filter((one) => typeof one === 'string');
  const found = firstFile({ ...from, typed: true }, withSources(from, folder, targets));
  if (found) return found;
  const where = relative(disk.root, folder) || '.';
  throw targets.length === 0
    ? new Refusal(`is not exported by the package in ${where}`, 'Add it to "exports" in its package.json.')
    : new Refusal(`leads to no file in ${where}`, 'Point its "exports" or "main" at the source, or build it.');
}

/** Puts each target's source before it, since compiled output may be missing or stale. */
function withSources({ disk, project }: Importer, folder: string, targets: string[]): string[] {
  const { outDir, rootDir = join(folder, 'src') } = tsconfigFor(disk, project, folder);
  const outputs = [outDir ?? [], ...['dist', 'build', 'lib'].map((name) => join(folder, name))].flat();
  return targets.flatMap((target) => {
    const path = join(folder, target);
    const output = outputs.find((one) => isInside(one, dirname(path)));
    if (output === undefined) return [path];
    const stem = relative(output, path).replace(/^(esm|cjs)\/|\.[cm]?js$/g, '');
    const sources = [rootDir, folder].flatMap((root) => ['.ts', '.mts', '.cts'].map((end) => join(root, stem + end)));
    return [...sources.filter((one) => disk.isFile(one)), path];
  });
}
