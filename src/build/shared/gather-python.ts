import { basename, dirname, join, posix, relative, resolve, sep } from 'node:path';
import { quote } from '../../config/yaml/finding.js';
import { isObject } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import { leavesFolder, pythonEntryModule, SHARED_PYTHON_ENTRY, splitEntry } from '../entry.js';
import { REQUIREMENTS } from '../requirements.js';
import { admit, Refusal } from './boundary.js';
import { isInside } from './disk.js';
import type { Gathering } from './gathering.js';
import { pythonImports, STANDARD_LIBRARY } from './python-imports.js';

/** `-e ../lib`, `../lib[extra]` or `name @ file:../lib`. */
const LOCAL_LINE =
  /^\s*(?:(?:-e|--editable)[\s=]*(?!\s|[\w+]+:\/\/\w)|[\w.-]+\s*@\s*(?=file:|\.)|(?=file:|\.|\/))(?:file:(?:\/\/)?)?(.+?)(?:\[([\w, -]*)\])?(?:#egg=\S*)?\s*(?:\s#.*)?$/;

/** Follows the imports of Python code. A module that is taken lies where Python looks for it: at the top of the skill. */
export class PythonGatherer {
  readonly #into: Gathering;
  /** Folders that hold top-level modules. */
  readonly #searched: string[] = [];
  readonly #local = new Set<string>();
  readonly #requirements: string[] = [];
  readonly #reached = new Set<string>();

  constructor(into: Gathering) {
    this.#into = into;
  }

  async gather(entry: string, more: string[]): Promise<void> {
    const { place, files } = this.#into;
    const lines = this.#into.textOf(REQUIREMENTS).split(/\r\n?|\n/);
    for (const [at, line] of lines.entries()) {
      const [, path, extras = ''] = LOCAL_LINE.exec(line) ?? [];
      if (path === undefined) continue;
      lines[at] = '';
      // pip would start from wherever it is run, which is the skill's folder or the project's.
      const [near = '', far = ''] = [place.skill, place.project].map((from) =>
        resolve(from, path.replaceAll('\\', '/')),
      );
      const isFar = !place.disk.stat(near) && isInside(place.disk.root, far) && place.disk.stat(far);
      await this.#addLocal(isFar ? far : near, extras).catch((error: unknown) =>
        this.#into.refuse(error, `The path ${quote(path)}`, REQUIREMENTS, at + 1),
      );
    }
    if (this.#local.size > 0) files.set(REQUIREMENTS, Buffer.from([...lines, ...this.#requirements].join('\n')));
    this.#searched.push(place.project, join(place.project, 'src'));
    const { file, exported = 'execute' } = splitEntry(entry);
    if (leavesFolder(entry)) this.#enter(file, exported);
    else this.#reached.add(file);
    for (const name of more) this.#reached.add(name);
    const ownFolders = ['', posix.dirname(file), ...more.map((name) => posix.dirname(name))];
    const ownNames = new Set(
      [...files.keys()].flatMap((name) =>
        ownFolders.flatMap((folder) => (name.endsWith('.py') ? [posix.relative(`/${folder}`, `/${name}`)] : [])),
      ),
    );
    const ownTops = new Set(Array.from(ownNames, (name) => name.replace(/\/.*|\.py$/, '')));
    const installed = new Set(lines.map((line) => normalize(/^\s*([\w.-]*)/.exec(line)?.[1] ?? '')));
    for (const name of this.#reached) {
      for (const { level, names, line } of pythonImports(this.#into.textOf(name))) {
        const full = level === 0 ? names : [...name.split('/').slice(0, -level), ...names];
        const [top = ''] = full;
        try {
          if (ownTops.has(top)) this.#reachOwn(full, ownFolders);
          else if (!STANDARD_LIBRARY.has(top) && !installed.has(normalize(top))) this.#takeModule(full);
        } catch (error) {
          this.#into.refuse(error, `The module ${quote(names.join('.'))}`, name, line);
        }
      }
    }
  }

  #enter(file: string, exported: string): void {
    const { place, files } = this.#into;
    try {
      const real = admit(place.disk, place.project, resolve(place.skill, file));
      if (!place.disk.isFile(real))
        throw new Refusal('is no file', "Check its path, which starts at the skill's folder.");
      let top = dirname(real);
      while (top !== place.disk.root && place.disk.isFile(join(top, '__init__.py'))) top = dirname(top);
      this.#searched.unshift(top);
      const names = relative(top, real)
        .replace(/(\/__init__)?\.py$/, '')
        .split(sep);
      this.#takeModule(names);
      files.set(SHARED_PYTHON_ENTRY, pythonEntryModule(names.join('.'), exported));
    } catch (error) {
      this.#into.refuse(error, `The entry ${quote(file)}`, MANIFEST);
    }
  }

  /** Its pyproject.toml is read, and never built. */
  async #addLocal(path: string, extras: string): Promise<void> {
    const { disk, project, skill } = this.#into.place;
    const folder = admit(disk, project, path);
    if (!disk.stat(folder)?.isDirectory())
      throw new Refusal('is not a folder', "Name a package's folder, starting from the skill's. Nothing is built.");
    if (this.#local.has(folder)) return;
    this.#local.add(folder);
    if (disk.isFile(join(folder, '__init__.py'))) this.#searched.push(dirname(folder));
    else if (folder !== skill) this.#searched.push(join(folder, 'src'), folder);
    const file = join(folder, 'pyproject.toml');
    if (!disk.isFile(file)) return;
    const text = new TextDecoder().decode(disk.read(admit(disk, project, file)));
    const { parse } = await import('smol-toml');
    let written: unknown;
    try {
      written = parse(text);
    } catch {
      throw new Refusal(`has a ${basename(file)} that cannot be read`, 'Make it valid TOML.');
    }
    const optional = extras.split(',').map((extra) => at(written, 'project', 'optional-dependencies', extra.trim()));
    for (const line of [at(written, 'project', 'dependencies'), ...optional].flat()) {
      if (typeof line !== 'string') continue;
      const name = /^[\w.-]*/.exec(line)?.[0] ?? '';
      const source = at(written, 'tool', 'uv', 'sources', name);
      const sibling = at(source, 'workspace') ? this.#sibling(folder, name) : undefined;
      const local = LOCAL_LINE.exec(line)?.[1] ?? at(source, 'path') ?? sibling;
      if (typeof local === 'string') await this.#addLocal(resolve(folder, local), '');
      else this.#requirements.push(line);
    }
  }

  /** A package of the same uv workspace must never be looked up in the index instead. */
  #sibling(folder: string, name: string): string {
    const { disk } = this.#into.place;
    const found = disk.foldersIn(dirname(folder)).find((other) => normalize(other) === normalize(name));
    const known = found ?? [...this.#local].find((other) => normalize(basename(other)) === normalize(name));
    if (known !== undefined) return resolve(dirname(folder), known);
    throw new Refusal(`needs the workspace's package ${quote(name)}`, `List its folder above this line.`);
  }

  #reachOwn(names: string[], folders: string[]): void {
    for (const [at] of names.entries()) {
      const stems = folders.map((folder) => posix.join(folder, ...names.slice(0, at + 1)));
      for (const name of stems.flatMap((stem) => [`${stem}.py`, `${stem}/__init__.py`]))
        if (this.#into.files.has(name)) this.#reached.add(name);
    }
  }

  /** Takes the module and the `__init__.py` of each package above it. A name that is no module is passed over. */
  #takeModule(names: string[]): void {
    const { disk, project } = this.#into.place;
    for (const [depth, last] of names.entries()) {
      const stem = names.slice(0, depth + 1).join('/');
      if (last === '*') {
        const listed = /^__all__\b[^=]*=\s*[[(]([^\])]*)/m.exec(this.#into.textOf(posix.join(stem, '../__init__.py')));
        for (const [name] of listed?.[1]?.matchAll(/\w+/g) ?? []) this.#takeModule([...names.slice(0, depth), name]);
        return;
      }
      const found = this.#searched
        .flatMap((folder) => [`${stem}/__init__.py`, `${stem}.py`].map((name) => ({ name, path: join(folder, name) })))
        .find(({ path }) => disk.isFile(path));
      if (!found) continue;
      const real = admit(disk, project, found.path);
      if (!real.endsWith('.py')) throw new Refusal('is a link to what is not Python', 'Put a module in its place.');
      this.#into.take(found.name, real);
      this.#reached.add(found.name);
      if (!found.name.endsWith('/__init__.py')) return;
    }
  }
}

function normalize(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '_');
}

function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), value);
}
