import { posix } from 'node:path';
import { PACKAGE, packageFileOf } from './package-file.js';
import type { Files } from './source.js';

export const RELATIVE = /^\.\.?(\/|$)/;
export const EXTENSIONS = ['.ts', '.js', '.mts', '.mjs', '.cts', '.cjs', '.json'];

/** The file among a skill's own that a relative import leads to. */
export function resolveOwn(source: Files, from: string, specifier: string): string | undefined {
  if (!RELATIVE.test(specifier)) return undefined;
  const path = posix.join(posix.dirname(from), specifier);
  const typed = path.replace(/\.([cm]?)js$/, '.$1ts');
  // Beside TypeScript, a .js file of the same name is most likely stale compiler output.
  const fromTypeScript = from.endsWith('ts');
  const extensions = fromTypeScript ? EXTENSIONS : ['.js', '.json', ...EXTENSIONS];
  const main = packageFileOf(source, posix.join(path, PACKAGE)).main;
  const stems = [path, ...(typeof main === 'string' ? [posix.join(path, main)] : []), posix.join(path, 'index')];
  return [
    ...(fromTypeScript ? [typed, path] : [path, typed]),
    ...stems.flatMap((stem) => [stem, ...extensions.map((ending) => stem + ending)]),
  ].find((candidate) => source.has(candidate));
}
