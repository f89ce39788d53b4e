import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { leavesFolder, splitEntry } from '../../build/entry.js';
import { REQUIREMENTS, readRequirements } from '../../build/requirements.js';
import type { Files } from '../../build/source.js';
import { packageFile } from '../../core/package-file.js';
import type { Subject } from './subjects.js';
import type { TestRun } from './test-files.js';

export const PYTHON_TEST = /(^|\/)(test(_[^/]*)?|[^/]*_test)\.py$/;
export const CONFTEST = /(^|\/)conftest\.py$/;

const ENTRY = 'skillyard_entry.py';
const RUNNER = packageFile('dist/authoring/python/run_tests.py');
const PYTEST = 'pytest>=8,<10';
/** An import of pytest, or a test that unittest would pass over. */
const FOR_PYTEST = /^[ \t]*(import|from) .*\bpytest\b|^(async +)?def +test|^class +Test(?![^:]*TestCase)/m;

/** Gives a sentence where the file cannot be run. pytest is installed only where it is needed, so unittest works offline. */
export function pythonRun(file: string, { files: own, manifest }: Subject): TestRun | string {
  const hasConftest = [...own.keys()].some((name) => CONFTEST.test(name));
  const pytest = hasConftest || FOR_PYTEST.test(new TextDecoder().decode(own.get(file)));
  const files: Files = new Map(own).set(ENTRY, readFileSync(RUNNER));
  const requirements = pytest ? readRequirements(own.get(REQUIREMENTS)) : [];
  if (pytest && !requirements.some((line) => /^pytest(?![\w.-])/i.test(line))) {
    if (requirements.some((line) => line.includes(' --hash=')))
      return `It needs pytest. ${REQUIREMENTS} has hashes, so list pytest there with its own, or use unittest alone.`;
    files.set(REQUIREMENTS, Buffer.from([...requirements, PYTEST].join('\n')));
  }
  const { entry = '.' } = manifest;
  const entryFolder = leavesFolder(entry) ? '.' : posix.dirname(splitEntry(entry).file);
  return { files, entry: ENTRY, input: { file, pytest, entry_folder: entryFolder } };
}
