import fs from 'node:fs';
import { resolve } from 'node:path';
import type { Print } from './printing.js';
import type { RefusedGlob } from './refused-glob.js';
import { type Operation, wrap } from './wrap.js';

const MAX_PATHS = 32;
const OTHERS = 0o077;
const CHMOD_FIX = 'Give the mode when you create the file, or list "programs" in skill.yaml.';
const OPERATIONS = ['open', 'readFile', 'readdir', 'opendir', 'writeFile', 'appendFile', 'copyFile', 'mkdir'];
const REFUSALS = new Set<unknown>(['EACCES', 'EPERM']);
/** Packages look here to learn about the machine, and do without an answer. */
const SYSTEM_PATH = /^\/(proc|sys|dev|etc|usr|s?bin|lib\w*|System|Library)(\/|$)/;

/** Logs each path that the sandbox refuses, since code that catches the error may take a folder for empty. */
export function reportRefusedPaths(print: Print, glob: RefusedGlob): void {
  const reported = new Set<string>();
  const report = (error: unknown): void => {
    const { code, path, dest, stack = '' } = Object(error) as NodeJS.ErrnoException & { dest?: string };
    if (!REFUSALS.has(code) || typeof path !== 'string') return;
    const paths = dest === undefined ? resolve(path) : `${resolve(path)} or ${resolve(dest)}`;
    const routine = SYSTEM_PATH.test(paths) && isFromPackage(stack);
    if (!routine) glob.onRefusal(paths, error);
    if (reported.has(paths) || reported.size >= MAX_PATHS) return;
    reported.add(paths);
    const level = routine ? 'debug' : 'warn';
    print(level, `The sandbox refused ${paths}. A skill asks for a folder under "filesystem" in skill.yaml.`);
  };
  const checkMode = (path: unknown, mode: unknown): void => {
    const kept = fs.statSync(path as string, { throwIfNoEntry: false })?.mode;
    const asked = typeof mode === 'string' ? Number.parseInt(mode, 8) : Number(mode);
    if (kept === undefined || (kept & ~asked & OTHERS) === 0 || reported.has('chmod')) return;
    reported.add('chmod');
    print('warn', `chmod did nothing, so ${String(path)} stays open to other users. ${CHMOD_FIX}`);
  };
  const rethrow = (error: unknown): never => {
    report(error);
    throw error;
  };

  for (const name of OPERATIONS) {
    wrap(fs, `${name}Sync`, (original, args) => {
      try {
        return original(...args);
      } catch (error) {
        return rethrow(error);
      }
    });
    wrap(fs, name, (original, args) => {
      const callback = args.at(-1);
      if (typeof callback !== 'function') return original(...args);
      return original(...args.slice(0, -1), (...results: unknown[]) => {
        if (results[0]) report(results[0]);
        return (callback as Operation)(...results);
      });
    });
    wrap(fs.promises, name, (original, args) => (original(...args) as Promise<unknown>).catch(rethrow));
  }

  // The sandbox lets `chmod` succeed without effect, since copying would fail otherwise.
  wrap(fs, 'chmodSync', (original, [path, mode]) => {
    original(path, mode);
    checkMode(path, mode);
  });
  wrap(fs.promises, 'chmod', async (original, [path, mode]) => {
    await original(path, mode);
    checkMode(path, mode);
  });
}

function isFromPackage(stack: string): boolean {
  const frames = stack.split('\n').filter((line) => line.startsWith('    at ') && !line.includes(__filename));
  return frames.find((line) => !line.includes('node:'))?.includes('node_modules') ?? false;
}
