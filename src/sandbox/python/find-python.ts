import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export interface Python {
  /** The interpreter itself: never a shim, a link or a virtualenv's copy. */
  executable: string;
  /** As it was started, which in a virtualenv is the one that has pip. */
  launcher: string;
  version: string;
}

export const PYTHON_FIX = 'Install Python 3.10 or later as python3, or set SKILLYARD_PYTHON to the path of one.';

const OLDEST_MINOR = 10;
const TIMEOUT_MS = 20_000;
const ASK = `import json, os, sys
real = os.path.realpath(getattr(sys, "_base_executable", sys.executable))
print(json.dumps({"executable": real, "launcher": sys.executable, "version": "%d.%d.%d" % sys.version_info[:3]}))`;

/** Rejects, with a sentence, where this machine has none that will do. */
export async function findPython(): Promise<Python> {
  const chosen = process.env.SKILLYARD_PYTHON;
  let lack = chosen ? `SKILLYARD_PYTHON (${chosen}) does not run as Python.` : 'Python was not found.';
  for (const command of chosen ? [chosen] : ['python3', 'python']) {
    const python = await askPython<Python>(command, ['-c', ASK]).catch(() => undefined);
    if (!python) continue;
    const [major, minor = 0] = python.version.split('.').map(Number);
    if (major === 3 && minor >= OLDEST_MINOR) return python;
    lack = `Python ${python.version} is too old.`;
  }
  throw new Error(lack);
}

/** Runs our own code, isolated from the current folder and the user's packages, and reads the JSON that it prints. */
export async function askPython<Answer>(command: string, args: string[]): Promise<Answer> {
  const { stdout } = await promisify(execFile)(command, ['-I', ...args], { timeout: TIMEOUT_MS });
  return JSON.parse(stdout) as Answer;
}
