import { posix } from 'node:path';
import { compileFunction } from 'node:vm';
import { type BuildOptions, build, type ImportKind, type Message, transform } from 'esbuild';
import { problemIn } from '../config/yaml/finding.js';
import { BuildFailure } from './build-failure.js';

export interface Module {
  format: 'esm' | 'cjs';
  /** JavaScript in esbuild's layout, with an inline source map. */
  code: string;
  /** The original cannot run as it is. */
  changed: boolean;
  imports: { path: string; kind: ImportKind }[];
  exportsDefault: boolean;
}

const REQUIRE_IN_ESM =
  'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);';
/** A relative path as esbuild prints it, with the attributes that may follow it in an import. */
const RELATIVE_LITERAL = /"(\.\.?(?:\/[^"\n]*)?)"( (?:with|assert) \{[^}\n]*\})?/g;

/** Parses one file, and tells its format by its syntax. esbuild is handed the text, and reads nothing from disk. */
export async function transpile(file: string, text: string, tsconfig: string): Promise<Module> {
  const typed = file.endsWith('ts');
  const run = async (options: BuildOptions): Promise<Omit<Module, 'changed'>> => {
    const { outputFiles, metafile } = await build({
      stdin: { contents: text, sourcefile: posix.basename(file), loader: typed ? 'ts' : 'js' },
      tsconfigRaw: { compilerOptions: compilerOptionsOf(tsconfig) },
      platform: 'node',
      target: 'node20.20',
      charset: 'utf8',
      sourcemap: 'inline',
      sourcesContent: false,
      logLevel: 'silent',
      ...options,
      write: false,
      metafile: true,
    });
    const { imports = [], exports = [] } = Object.values(metafile.outputs)[0] ?? {};
    return {
      format: Object.values(metafile.inputs)[0]?.format ?? 'cjs',
      code: outputFiles[0]?.text ?? '',
      imports: imports as Module['imports'],
      exportsDefault: exports.some((name) => name === 'default'),
    };
  };
  try {
    // Top-level await fails as CommonJS. So does a syntax error, which the second pass then reports.
    const common = await run({ format: 'cjs' }).catch(() => undefined);
    if (common?.format === 'cjs' && !file.endsWith('.mjs'))
      return { ...common, changed: typed || !isPlainScript(text) };
    const esm = {
      format: 'esm',
      define: { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' },
    } as const;
    let module = await run(esm);
    const shimmed = module.imports.some(({ kind }) => kind === 'require-call');
    if (shimmed) module = await run({ ...esm, banner: { js: REQUIRE_IN_ESM } });
    return { ...module, format: 'esm', changed: typed || shimmed || /\b__(dir|file)name\b/.test(text) };
  } catch (error) {
    throw asFailure(file, error);
  }
}

/** Replaces the specifiers for which `redirect` has an answer, and leaves alone text that only looks like one. */
export async function redirectImports(
  { code, format }: Module,
  redirect: (specifier: string, kind: ImportKind) => string | undefined,
): Promise<string> {
  // Each candidate is swapped for its offset, and the parser says which of those are imports.
  const marked = code.replace(RELATIVE_LITERAL, (_, __, attributes = '', at: number) => `"./${at}"${attributes}`);
  const { metafile } = await build({
    stdin: { contents: marked.replace(REQUIRE_IN_ESM, '') },
    format,
    platform: 'node',
    tsconfigRaw: {},
    logLevel: 'silent',
    write: false,
    metafile: true,
  });
  const kinds = new Map(
    Object.values(metafile.outputs)[0]?.imports.map(({ path, kind }) => [path, kind as ImportKind]),
  );
  return code.replace(RELATIVE_LITERAL, (whole, specifier: string, _, at: number) => {
    const kind = kinds.get(`./${at}`);
    const target = kind && redirect(specifier, kind);
    return target ? JSON.stringify(target) : whole;
  });
}

/** Lets `import` take a JSON file with or without attributes, and its keys by name. */
export async function jsonAsModule(file: string, text: string): Promise<string> {
  try {
    return (await transform(text, { loader: 'json', format: 'esm', target: 'node20.20', logLevel: 'silent' })).code;
  } catch (error) {
    throw asFailure(file, error);
  }
}

/** False for a file that mixes `import` with `module.exports`. The text is only parsed, never run. */
function isPlainScript(text: string): boolean {
  try {
    compileFunction(text);
    return true;
  } catch {
    return false;
  }
}

/** Only the options that change what code means. The file as a whole could reach outside through `extends`. */
function compilerOptionsOf(tsconfig: string): Record<string, boolean> {
  const flags = tsconfig
    .replace(/^\s*(\/\/.*|\/\*.*\*\/)$/gm, '')
    .matchAll(/"(experimentalDecorators|useDefineForClassFields)"\s*:\s*(true|false)/g);
  return Object.fromEntries(Array.from(flags, ([, name = '', value]) => [name, value === 'true']));
}

function asFailure(file: string, error: unknown): unknown {
  const { errors } = error as { errors?: Message[] };
  if (!errors?.[0]?.location) return error;
  const problems = errors.slice(0, 10).map(({ text, location }) => {
    const fix = `Correct the syntax at column ${(location?.column ?? 0) + 1}.`;
    return problemIn(file, { message: `${text.replace(/[.:]$/, '')}.`, fix }, location?.line);
  });
  return new BuildFailure(problems);
}
