import { isBuiltin } from 'node:module';
import { dirname, join, posix, relative, sep } from 'node:path';
import intersects from 'semver/ranges/intersects.js';
import validRange from 'semver/ranges/valid.js';
import { problemIn, quote } from '../../config/yaml/finding.js';
import type { JsonObject } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import { digestOf } from '../../store/digest.js';
import { BuildFailure } from '../build-failure.js';
import { entryModule, GATHERED, leavesFolder, SHARED, SHARED_ENTRY, splitEntry } from '../entry.js';
import { DEPENDENCY_KEYS, dependenciesOf, PACKAGE, packageFileOf } from '../package-file.js';
import { RELATIVE, resolveOwn } from '../resolve-own.js';
import { SCRIPT } from '../source.js';
import { admit, Refusal } from './boundary.js';
import { isInside } from './disk.js';
import type { Gathering } from './gathering.js';
import { lockfileOf, lockPackage, type Wanted } from './npm-packages.js';
import { splitSpecifier } from './package-map.js';
import { LOCK_READERS } from './read-locks.js';
import { type Declared, fromCatalog, localFolder, type Resolved, resolveImport } from './resolve-import.js';
import { type FoundImport, rewriteImports, scanImports } from './scan-imports.js';
import { tsconfigFor } from './tsconfig.js';

/** Follows the imports of JavaScript and TypeScript, and rewrites those that leave the skill to lead to copies. */
export class ScriptGatherer {
  readonly #into: Gathering;
  readonly #reached = new Set<string>();
  /** By the name that each is installed under. */
  readonly #packages = new Map<string, Wanted>();
  /** What the skill's own package.json takes from a registry. */
  readonly #declared: Declared[] = [];
  #needsPackageFile = false;

  constructor(into: Gathering) {
    this.#into = into;
  }

  /** `more` are further files of the skill to start from. */
  async gather(entry: string, more: string[]): Promise<void> {
    const { place, files } = this.#into;
    for (const [name, range] of dependenciesOf(packageFileOf(files, PACKAGE))) {
      const declared = { name, range: fromCatalog(place.disk, name, String(range).trim()), folder: place.skill };
      try {
        const local = localFolder(place.disk, declared);
        if (local === undefined) this.#declared.push(declared);
        else admit(place.disk, place.project, local);
        if (local !== undefined || declared.range !== range) this.#needsPackageFile = true;
      } catch (error) {
        this.#into.refuse(error, `The dependency ${quote(name)}`, PACKAGE);
      }
    }
    if (leavesFolder(entry)) this.#enter(entry);
    else this.#reached.add(splitEntry(entry).file);
    for (const name of more) this.#reached.add(name);
    for (const name of this.#reached) if (SCRIPT.test(name)) await this.#follow(name);
    if (this.#needsPackageFile) await this.#writePackageFile();
  }

  #enter(entry: string): void {
    const { place, files } = this.#into;
    const { file, exported } = splitEntry(entry);
    try {
      const found = resolveImport({ ...place, folder: place.skill, typed: false, condition: 'import' }, file);
      if (!found || !('file' in found) || !SCRIPT.test(found.file))
        throw new Refusal('is no file of code', "Check its path, which starts at the skill's folder.");
      files.set(SHARED_ENTRY, entryModule(specifierTo(SHARED_ENTRY, this.#take(found.file)), file, exported));
    } catch (error) {
      this.#into.refuse(error, `The entry ${quote(file)}`, MANIFEST);
    }
  }

  async #follow(name: string): Promise<void> {
    const { place, origins, files } = this.#into;
    const text = this.#into.textOf(name);
    const imports = await scanImports(name, text, place.remember).catch((error: unknown) => {
      if (!(error instanceof BuildFailure)) throw error;
      const origin = origins[name];
      // The compiler reports the faults of the skill's own files.
      if (origin === undefined) return [];
      throw new BuildFailure(error.problems.map((problem) => ({ ...problem, file: origin })));
    });
    const changes: [FoundImport, string][] = [];
    for (const found of imports) {
      try {
        const specifier = await this.#redirect(name, found);
        if (specifier !== undefined && specifier !== found.specifier) changes.push([found, specifier]);
      } catch (error) {
        this.#into.refuse(error, quote(found.specifier), name, text.slice(0, found.start).split('\n').length);
      }
    }
    if (changes.length > 0) files.set(name, Buffer.from(rewriteImports(text, changes)));
    if (/^\s*@\w|\bclass\b/m.test(text) && name.endsWith('ts')) this.#carryOptions(name);
  }

  /** Undefined leaves the import as it is, for the compiler to judge. */
  async #redirect(name: string, { specifier, kind }: FoundImport): Promise<string | undefined> {
    const { place, origins, files } = this.#into;
    const origin = origins[name];
    if (origin === undefined && this.#isOwn(name, specifier)) {
      const own = resolveOwn(files, name, specifier);
      if (own !== undefined) this.#reached.add(own);
      return undefined;
    }
    const folder = dirname(join(place.skill, origin ?? name));
    const condition = kind === 'require-call' ? 'require' : 'import';
    // A call of require or import may be optional, or never run.
    const certain = kind === 'import-statement';
    let found: Resolved | undefined;
    try {
      found = resolveImport({ ...place, folder, typed: name.endsWith('ts'), condition }, specifier);
    } catch (error) {
      if (certain || RELATIVE.test(specifier) || origin !== undefined) throw error;
    }
    if (found && 'file' in found) return specifierTo(name, this.#take(found.file));
    if (found) {
      this.#needsPackageFile = true;
      return (await this.#want(found.declared)) + found.subpath.slice(1);
    }
    if (RELATIVE.test(specifier) && (certain || origin === undefined))
      throw new Refusal('leads to no file', 'Check the name and its letter case.');
    if (!certain || origin === undefined || isBuiltin(specifier) || /^(node|data):/.test(specifier)) return undefined;
    const fix = `Add it to "dependencies" in the package.json nearest to this file, and install it.`;
    throw new Refusal('is neither a declared package nor a path of a tsconfig', fix);
  }

  /** Whether the skill's own files or package.json answer for one of their imports. */
  #isOwn(name: string, specifier: string): boolean {
    if (RELATIVE.test(specifier)) return !leavesFolder(posix.join(posix.dirname(name), specifier));
    const description = packageFileOf(this.#into.files, PACKAGE);
    if (/^(\/|file:)/.test(specifier) || specifier === 'skillyard/testing') return true;
    if (specifier.startsWith('#')) return description.imports !== undefined;
    const wanted = splitSpecifier(specifier).name;
    return wanted === description.name || this.#declared.some((declared) => declared.name === wanted);
  }

  /** Gives the file's name in the snapshot. */
  #take(real: string): string {
    const { skill, disk } = this.#into.place;
    const own = relative(skill, real).replaceAll(sep, '/');
    const isOwn = isInside(skill, real) && this.#into.files.has(own);
    const name = isOwn ? own : `${SHARED}/${relative(disk.root, real).replaceAll(sep, '/')}`.replace(/\/\.\.[^/]+/, '');
    if (!isOwn) this.#into.take(name, real);
    this.#reached.add(name);
    return name;
  }

  /** Gives the name to import it by, which is an alias where other code has another version of it. */
  async #want(declared: Declared): Promise<string> {
    const { disk, remember } = this.#into.place;
    await this.#wantOwn();
    const wanted = await lockPackage(disk, declared, remember);
    const { name } = declared;
    const other = this.#packages.get(name);
    // Ranges that no lockfile settles get one version, as they most likely would in the workspace.
    if (other && (other.range === wanted.range || (!other.nodes && !wanted.nodes && overlap(other, wanted))))
      return name;
    const alias = other ? `${name}-${digestOf([wanted.range]).slice(0, 6)}` : name;
    const isBare = other && !wanted.range.startsWith('npm:');
    this.#packages.set(alias, isBare ? { ...wanted, range: `npm:${name}@${wanted.range}` } : wanted);
    return alias;
  }

  /** These go first, so that they keep their names. */
  async #wantOwn(): Promise<void> {
    const { disk, remember } = this.#into.place;
    for (const own of this.#packages.size === 0 ? this.#declared : []) {
      // The workspace's lockfile does not know a skill that is none of its members.
      this.#packages.set(own.name, await lockPackage(disk, own, remember).catch(() => ({ range: own.range })));
    }
  }

  async #writePackageFile(): Promise<void> {
    const { files, problems, place } = this.#into;
    const written = packageFileOf(files, PACKAGE);
    await this.#wantOwn();
    const sorted = new Map([...this.#packages].sort(([a], [b]) => (a < b ? -1 : 1)));
    const lock = lockfileOf(sorted);
    // The lockfile has the overrides worked in.
    const replaced = [...DEPENDENCY_KEYS, 'devDependencies', ...(lock ? ['overrides'] : [])];
    const description: JsonObject = Object.fromEntries(Object.entries(written).filter(([k]) => !replaced.includes(k)));
    description.dependencies = Object.fromEntries(Array.from(sorted, ([name, { range }]) => [name, range]));
    description[GATHERED] = true;
    for (const name of Object.keys(LOCK_READERS)) files.delete(name);
    files.set(PACKAGE, asFile(description));
    if (lock && sorted.size > 0) files.set('package-lock.json', asFile(lock));
    if (lock || !['bun.lock', 'bun.lockb'].some((name) => place.disk.isFile(join(place.disk.root, name)))) return;
    const message = "Bun's lockfile is not read, so versions may differ from it.";
    problems.push(problemIn('', { severity: 'warning', message, fix: 'Add a package-lock.json to the workspace.' }));
  }

  /** The options that change what a class means lie beside each file that was taken. */
  #carryOptions(name: string): void {
    const { place, origins, files } = this.#into;
    const origin = origins[name];
    if (origin === undefined) return;
    try {
      const config = tsconfigFor(place.disk, place.project, dirname(join(place.skill, origin)));
      const { experimentalDecorators, useDefineForClassFields } = config;
      if (experimentalDecorators === undefined && useDefineForClassFields === undefined) return;
      const compilerOptions = { experimentalDecorators, useDefineForClassFields };
      files.set(posix.join(posix.dirname(name), 'tsconfig.json'), asFile({ compilerOptions }));
    } catch (error) {
      this.#into.refuse(error, 'This file', name);
    }
  }
}

function overlap(a: Wanted, b: Wanted): boolean {
  return Boolean(validRange(a.range) && validRange(b.range)) && intersects(a.range, b.range);
}

function specifierTo(from: string, target: string): string {
  const path = posix.relative(`/${posix.dirname(from)}`, `/${target}`);
  return path.startsWith('../') ? path : `./${path}`;
}

function asFile(value: unknown): Buffer {
  return Buffer.from(`${JSON.stringify(value, null, 2)}\n`);
}
