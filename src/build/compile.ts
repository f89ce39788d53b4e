import { isBuiltin } from 'node:module';
import { posix } from 'node:path';
import { isError, problemIn, quote } from '../config/yaml/finding.js';
import type { Problem } from '../core/problem.js';
import { BuildFailure } from './build-failure.js';
import { SHARED } from './entry.js';
import { dependenciesOf, PACKAGE, packageFileOf } from './package-file.js';
import { RELATIVE, resolveOwn } from './resolve-own.js';
import { type Files, SCRIPT } from './source.js';
import { jsonAsModule, type Module, redirectImports, transpile } from './transpile.js';

export interface Compiled {
  files: Files;
  entry: string;
  warnings: Problem[];
}

type Import = Module['imports'][number];

/**
 * Makes the files that the entry reaches loadable by plain Node. Nothing is bundled, so `__dirname` and computed
 * imports keep working: a file that Node would misread gets a sibling, such as `util.ts.mjs`, and imports lead there.
 */
export async function compile(source: Files, entry: string): Promise<Compiled> {
  const modules = new Map<string, Module>();
  const problems: Problem[] = [];
  const reached = new Set([entry]);
  for (const file of reached) {
    const tsconfig = posix.join(file.startsWith(`${SHARED}/`) ? posix.dirname(file) : '', 'tsconfig.json');
    const module = await transpile(file, textOf(source, file), textOf(source, tsconfig));
    modules.set(file, module);
    for (const imported of module.imports) {
      const target = resolveOwn(source, file, imported.path);
      if (target === undefined) problems.push(...explainUnresolved(source, file, imported));
      else if (SCRIPT.test(target)) reached.add(target);
    }
  }
  if (problems.some(isError)) throw new BuildFailure(problems);

  const files = new Map(source);
  files.set(PACKAGE, Buffer.from(JSON.stringify(packageFileOf(source, PACKAGE), null, 2)));
  const outputOf = (file: string): string => {
    const format = modules.get(file)?.format;
    return !format || format === formatForNode(source, file) ? file : `${file}.${format === 'esm' ? 'mjs' : 'cjs'}`;
  };
  for (const [file, module] of modules) {
    const redirects = new Map<string, string>();
    for (const { path, kind } of module.imports) {
      const target = resolveOwn(source, file, path);
      if (target === undefined) continue;
      let output = outputOf(target);
      if (kind === 'import-statement' && target.endsWith('.json')) {
        output = `${target}.mjs`;
        files.set(output, Buffer.from(await jsonAsModule(target, textOf(source, target))));
      }
      const foundByNode = kind === 'require-call' && output === target && isFoundByRequire(file, path, target);
      if (foundByNode || output === posix.join(posix.dirname(file), path)) continue;
      const relative = `./${posix.relative(`/${posix.dirname(file)}`, `/${output}`)}`;
      const specifier = kind === 'require-call' ? relative : relative.replace(/[%#?]/g, encodeURIComponent);
      redirects.set(`${kind} ${path}`, specifier);
    }
    let code = module.changed ? module.code : textOf(source, file);
    if (redirects.size > 0) code = await redirectImports(module, (path, kind) => redirects.get(`${kind} ${path}`));
    files.set(outputOf(file), Buffer.from(code));
    if (outputOf(file) !== file)
      files.set(file, Buffer.from(forwarder(outputOf(file), module, formatForNode(source, file))));
  }
  return { files, entry: outputOf(entry), warnings: problems };
}

/** Takes the original's place, so that a computed import gets the module that the other imports got, not a second one. */
function forwarder(sibling: string, { format, exportsDefault }: Module, readAs: Module['format'] | undefined): string {
  const path = `./${posix.basename(sibling)}`;
  if (format === 'cjs' && readAs !== 'esm') return `module.exports = require(${JSON.stringify(path)});\n`;
  const from = JSON.stringify(path.replace(/[%#?]/g, encodeURIComponent));
  return `export * from ${from};\n${format === 'cjs' || exportsDefault ? `export { default } from ${from};\n` : ''}`;
}

function textOf(source: Files, file: string): string {
  return new TextDecoder().decode(source.get(file));
}

function isFoundByRequire(from: string, specifier: string, target: string): boolean {
  const path = posix.join(posix.dirname(from), specifier);
  return [`${path}.js`, `${path}.json`, posix.join(path, 'index.js')].includes(target);
}

/** How Node would load the file under its own name. */
function formatForNode(source: Files, file: string): Module['format'] | undefined {
  if (file.endsWith('ts')) return undefined;
  if (!file.endsWith('.js')) return file.endsWith('.mjs') ? 'esm' : 'cjs';
  let folder = posix.dirname(file);
  while (folder !== '.' && !source.has(`${folder}/${PACKAGE}`)) folder = posix.dirname(folder);
  return packageFileOf(source, posix.join(folder, PACKAGE)).type === 'module' ? 'esm' : 'cjs';
}

function explainUnresolved(source: Files, file: string, { path, kind }: Import): Problem[] {
  const report = (certain: boolean, message: string, fix: string): Problem[] => {
    const line = textOf(source, file)
      .split('\n')
      .findIndex((text) => ['"', "'", '`'].some((mark) => text.includes(mark + path + mark)));
    return [problemIn(file, { severity: certain ? 'error' : 'warning', message, fix }, line + 1 || undefined)];
  };
  // A call of require or import may be optional, or never run.
  const certain = kind === 'import-statement';
  const relative = RELATIVE.test(path);
  if (relative ? /^\.\.(\/|$)/.test(posix.join(posix.dirname(file), path)) : /^(\/|file:)/.test(path)) {
    return report(
      true,
      `${quote(path)} is outside the skill's folder.`,
      'Copy it in, or publish it as an npm package. Only a skill that was written in the project can share its code, by a relative path.',
    );
  }
  if (relative) {
    const fix =
      'Check the name and its letter case. Dotfiles, node_modules and links that leave the folder are left out.';
    return report(certain, `${quote(path)} is not among the skill's files.`, fix);
  }
  const description = packageFileOf(source, PACKAGE);
  const name = path.split('/', path.startsWith('@') ? 2 : 1).join('/');
  const dependencies = dependenciesOf(description);
  if (isBuiltin(path) || /^(#|node:|data:)/.test(path) || name === description.name) return [];
  if (dependencies.some(([dependency]) => dependency === name)) return [];
  return report(
    certain && dependencies.length === 0,
    `The package ${quote(name)} is not among the skill's dependencies.`,
    `List it under "dependencies" in the skill's ${PACKAGE}; a node_modules folder is not used.`,
  );
}
