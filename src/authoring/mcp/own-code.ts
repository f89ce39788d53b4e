import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { invalidInput } from '../../core/errors.js';
import { isInside } from '../../sandbox/folders/real-paths.js';
import { type Folders, isTooWide } from './paths.js';

const ROOT_MARKS = ['package.json', 'pyproject.toml', 'pyvenv.cfg'];
const COPY_MARK = '.copied-by-skillyard';

/** A script, with the files that it imports, which lies where no skill may read. */
export interface CodeCopy {
  from: string;
  files: string[];
  /** Its folder in the project. */
  to: string;
}

/**
 * Lets a server read its own program or script, and gives the path to start it by.
 * That is in `copyTo` where the file lies beside the project's settings, or loose in a folder such as the home.
 */
export async function grantCode(
  file: string,
  folders: Folders,
  copyTo: string,
): Promise<{ path: string; copy?: CodeCopy }> {
  if (!statSync(file, { throwIfNoEntry: false })) throw invalidInput(`There is no file ${file}.`);
  const mayRead = (path: string): boolean => !isTooWide(path) && !folders.faultOf({ path, access: 'read' });
  const above = foldersAbove(file);
  const root = above.find((folder) => ROOT_MARKS.some((mark) => existsSync(join(folder, mark))));
  const home = [root, above[0]].find((folder) => folder !== undefined && mayRead(folder));
  if (home && !folders.spell(home)) folders.add({ path: home, access: 'read' }, 'code');
  for (const path of isJavaScript(file) ? moduleFolders(file) : []) {
    if (!folders.spell(path) && mayRead(path)) folders.add({ path, access: 'read' }, 'modules');
  }
  if (folders.spell(file)) return { path: file };
  if (existsSync(copyTo) && !existsSync(join(copyTo, COPY_MARK)))
    throw invalidInput(`No skill may read ${dirname(file)}. Move ${basename(file)} into a folder of its own.`);
  const files = isJavaScript(file) ? await importedBy(file) : pythonImports(file, new Set());
  const from = above.find((folder) => files.every((each) => isInside(each, folder))) as string;
  folders.add({ path: copyTo, access: 'read' }, 'code');
  return { path: join(copyTo, relative(from, file)), copy: { from, files, to: copyTo } };
}

export function copyCode({ from, files }: CodeCopy, to: string): void {
  rmSync(to, { recursive: true, force: true });
  mkdirSync(to, { recursive: true });
  writeFileSync(join(to, COPY_MARK), 'Importing the server again replaces this folder.\n');
  for (const file of files) cpSync(file, join(to, relative(from, file)), { dereference: true, recursive: true });
  const [script = ''] = files.filter(isJavaScript);
  if (!script) return;
  const [modules] = moduleFolders(script);
  if (modules) symlinkSync(relative(to, modules), join(to, 'node_modules'));
  // It says whether ".js" means a module.
  const manifest = foldersAbove(script)
    .map((folder) => join(folder, 'package.json'))
    .find((path) => existsSync(path));
  if (manifest) cpSync(manifest, join(to, 'package.json'), { dereference: true });
}

function isJavaScript(file: string): boolean {
  return /\.[cm]?[jt]s$/.test(file);
}

async function importedBy(script: string): Promise<string[]> {
  const { build } = await import('esbuild');
  const { metafile } = await build({
    entryPoints: [script],
    absWorkingDir: dirname(script),
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    preserveSymlinks: true,
    write: false,
    metafile: true,
    logLevel: 'silent',
  });
  return Object.keys(metafile.inputs).map((input) => join(dirname(script), input));
}

/** The file, and the modules and packages beside it that it imports. */
function pythonImports(file: string, found: Set<string>): string[] {
  found.add(file);
  const text = file.endsWith('.py') ? readFileSync(file, 'utf8') : '';
  for (const [, one, several = ''] of text.matchAll(/^[ \t]*(?:from (\w+)|import ([\w., ]+))/gm)) {
    for (const name of one ? [one] : several.split(',').map((part) => /\w+/.exec(part)?.[0] ?? '')) {
      const stem = join(dirname(file), name);
      if (existsSync(`${stem}.py`) && !found.has(`${stem}.py`)) pythonImports(`${stem}.py`, found);
      else if (name && existsSync(join(stem, '__init__.py'))) found.add(stem);
    }
  }
  return [...found];
}

function moduleFolders(file: string): string[] {
  return foldersAbove(file)
    .map((folder) => join(folder, 'node_modules'))
    .filter((path) => existsSync(path));
}

/** The nearest comes first. */
function foldersAbove(path: string): string[] {
  return dirname(path) === path ? [] : [dirname(path), ...foldersAbove(dirname(path))];
}
