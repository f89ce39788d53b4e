import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { JsonObject } from '../../../core/json.js';
import type { PackageServer } from '../../../core/mcp-tool.js';
import { packageFile } from '../../../core/package-file.js';
import type { Interpreter } from '../../../sandbox/confine/confinement.js';

export const RUN_PYTHON_PACKAGE = packageFile('dist/sandbox/python/run_package.py');

const SITE_PACKAGES = '.site-packages';
const KEPT_VARIABLE = /^(TZ|USER|LD_LIBRARY_PATH|LANG(UAGE)?|LC_\w+|\w+_NUM_THREADS)$/;
const FIRST_LINE_BYTES = 128;

export interface PackageCommand {
  /** The server's own arguments follow. */
  argv: string[];
  env: Record<string, string>;
}

/** How to start the program of a package that is installed under `root`. */
export function packageCommand(
  root: string,
  server: PackageServer,
  interpreter: Interpreter,
  memoryMb: number,
): PackageCommand {
  const { executable } = interpreter;
  // A tree sets the others for itself.
  const env = Object.fromEntries(Object.entries(interpreter.env).filter(([name]) => KEPT_VARIABLE.test(name)));
  if (server.registry === 'pypi') {
    // Not isolated as a guest is, so that a Python which the server starts finds the same packages.
    const argv = [executable, '-S', '-u', RUN_PYTHON_PACKAGE, server.name, server.command ?? ''];
    const python = { PYTHONPATH: join(root, SITE_PACKAGES), PYTHONDONTWRITEBYTECODE: '1', PYTHONUTF8: '1' };
    // Where the fetch server finds npm, it tries to install more beside its own code, at each page of HTML.
    const path = normal(server.name) === 'mcp-server-fetch' && { PATH: '' };
    return { argv, env: { ...env, ...python, ...path } };
  }
  const program = npmProgram(root, server);
  return { argv: isForNode(program) ? [executable, ...interpreter.flags(memoryMb), program] : [program], env };
}

/** The version that was installed, and for PyPI that of every package beside it. */
export function installedVersions(root: string, { registry, name }: PackageServer): JsonObject {
  if (registry === 'npm') return { version: readPackage(root, name).version };
  const versions = new Map(
    readdirSync(join(root, SITE_PACKAGES)).flatMap((entry): [string, string][] => {
      const [, found, version] = /^(.+)-([^-]+)\.dist-info$/.exec(entry) ?? [];
      return found && version ? [[normal(found), version]] : [];
    }),
  );
  return {
    version: versions.get(normal(name)) ?? '',
    packages: Array.from(versions, (pair) => pair.join('==')).sort(),
  };
}

/** PyPI takes names that differ only in case and punctuation for the same. */
function normal(name: string): string {
  return name.toLowerCase().replaceAll(/[-_.]+/g, '-');
}

function readPackage(root: string, name: string): { bin?: string | Record<string, string>; version: string } {
  const text = readFileSync(join(root, 'node_modules', name, 'package.json'), 'utf8');
  return JSON.parse(text) as ReturnType<typeof readPackage>;
}

function npmProgram(root: string, { name, command }: PackageServer): string {
  const { bin = {} } = readPackage(root, name);
  const ownName = basename(name);
  const programs = new Map(Object.entries(typeof bin === 'string' ? { [ownName]: bin } : bin));
  const paths = [...new Set(programs.values())];
  const path = command === undefined && paths.length === 1 ? paths[0] : programs.get(command ?? ownName);
  // The path is the package's to choose, so it is kept inside the package.
  if (path !== undefined) return join(root, 'node_modules', name, join('/', path));
  const names = [...programs.keys()].join(', ');
  const choice = names ? `Choose one of ${names} with "command".` : 'It is not a stdio server.';
  throw new Error(`${name} has no program to start by that name. ${choice}`);
}

/** A package's program may also be a binary, or a script for a shell. */
function isForNode(path: string): boolean {
  const head = Buffer.alloc(FIRST_LINE_BYTES);
  const descriptor = openSync(path, 'r');
  try {
    readSync(descriptor, head);
  } finally {
    closeSync(descriptor);
  }
  return /\.[cm]?js$/.test(path) || /^#!.*\bnode\b/.test(head.toString('latin1'));
}
