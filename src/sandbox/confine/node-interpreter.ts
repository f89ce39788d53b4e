import { execFile } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { devNull } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { packageFile } from '../../core/package-file.js';
import type { Interpreter } from './confinement.js';
import { hostTrust } from './host-trust.js';
import { FONT_FOLDERS, machineFiles } from './library-data.js';

export const GUEST = packageFile('dist/guest/main.cjs');

/** Node reads the package.json nearest to a script, and newer versions throw if they cannot. */
const OWN_MANIFEST = packageFile('package.json');

/** A preload slows every start, so only the Nodes that need it get it. */
const PRELOADS =
  Number.parseInt(process.versions.node, 10) > 22 ? [packageFile('dist/sandbox/confine/small-workers.cjs')] : [];

const MAX_SEMI_SPACE_MB = 32;

/**
 * These Nodes collect all garbage twice, 8 s after a start, even in a process that is in use. That costs a third as much
 * as the start did. The guest shrinks its own heap once it is idle.
 */
const NO_EARLY_COLLECTION = Number.parseInt(process.versions.node, 10) < 24 ? ['--no-memory-reducer'] : [];

const LOCALE_VARIABLE = /^(TZ|LANG|LANGUAGE|LC_(ALL|COLLATE|CTYPE|MESSAGES|MONETARY|NUMERIC|TIME))$/;

/** The parts of the C runtime that a skill's native addon may link to although Node does not. */
const C_RUNTIME = [
  ['libm.so.6', 'libdl.so.2', 'librt.so.1', 'libpthread.so.0', 'libutil.so.1', 'libresolv.so.2'],
  ['libgcc_s.so.1', 'libstdc++.so.6'],
].flat();

/** The Node that runs this host, as a guest needs it. `bundles` replaces the host's certificate variables. */
export function nodeInterpreter(libraries: string[], bundles?: Record<string, string>): Interpreter {
  const trust = hostTrust({ ...process.env, ...bundles }, process.execArgv);
  const locale = Object.entries(process.env).filter(([name]) => LOCALE_VARIABLE.test(name));
  const system = ['/etc/localtime', ...cRuntime(libraries), ...machineFiles()];
  return {
    executable: process.execPath,
    libraries,
    // A variable may name a folder by mistake, and a grant on that would open all that is under it.
    files: [...new Set([OWN_MANIFEST, ...PRELOADS, ...trust.files, ...system])].filter(isFile),
    folders: ['/usr/share/zoneinfo', '/usr/share/icu', ...FONT_FOLDERS, ...distributionFolders()],
    env: {
      ...(Object.fromEntries(locale) as Record<string, string>),
      ...trust.env,
      // Each further arena, and each of V8's helper threads below, keeps memory that a busy skill has freed.
      MALLOC_ARENA_MAX: '1',
      ...libraryPath(libraries),
      // Node stops when it cannot read OpenSSL's configuration, which may include any other file.
      ...(process.platform !== 'win32' && { OPENSSL_CONF: devNull }),
    },
    flags: (memoryMb) => [
      `--max-old-space-size=${memoryMb}`,
      `--max-semi-space-size=${semiSpaceMb(memoryMb)}`,
      ...NO_EARLY_COLLECTION,
      '--v8-pool-size=1',
      ...PRELOADS.map((path) => `--require=${path}`),
      ...trust.flags,
    ],
  };
}

/**
 * The young generation starts small, and V8 grows it to twice this only where many objects outlive a collection.
 * It comes out of the allowance beside the heap, hence the cap. V8 wants a power of two.
 */
function semiSpaceMb(memoryMb: number): number {
  return Math.min(MAX_SEMI_SPACE_MB, 2 ** Math.floor(Math.log2(Math.max(1, memoryMb / 4))));
}

/** Asks a fresh Node what it has loaded. The host's own list would add its addons, and whatever it was preloaded with. */
export async function findNodeLibraries(): Promise<string[]> {
  const script = 'JSON.stringify(process.report.getReport().sharedObjects)';
  const env = { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };
  const { stdout } = await promisify(execFile)(process.execPath, ['--print', script], { env });
  return (JSON.parse(stdout) as string[]).filter((path) => isAbsolute(path) && existsSync(path));
}

export function cRuntime(libraries: string[], more: string[] = []): string[] {
  const libc = libraries.find((path) => /^libc(\.so\.6|-[\d.]+\.so)$/.test(basename(path)));
  return libc === undefined ? [] : [...C_RUNTIME, ...more].map((name) => join(dirname(libc), name));
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** Keeps only the entries in which the interpreter finds a library. */
export function libraryPath(libraries: string[]): Record<string, string> {
  const folders = new Set(libraries.map((path) => resolve(dirname(path))));
  const used = process.env.LD_LIBRARY_PATH?.split(':').filter((path) => isAbsolute(path) && folders.has(resolve(path)));
  return used?.length ? { LD_LIBRARY_PATH: used.join(':') } : {};
}

/** Linux distributions build Node with some of its own modules and its locale data in separate packages. */
function distributionFolders(): string[] {
  const { defines = [] } = process.config.target_defaults as { defines?: string[] };
  const { icu_default_data: localeData } = process.config.variables as { icu_default_data?: string };
  const modules = defines.flatMap((define) => /^NODE_SHARED_BUILTIN_\w+_PATH=(\/.+)$/.exec(define)?.[1] ?? []);
  return [...modules.map((path) => dirname(path)), ...(localeData ? [localeData] : [])];
}
