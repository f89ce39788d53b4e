import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { findPython } from '../../src/sandbox/python/find-python.js';
import { makeProject } from './project.js';

/** Undefined on a machine without one. */
export const PYTHON = await findPython().catch(() => undefined);

export function hasPip() {
  try {
    return Boolean(execFileSync(PYTHON.launcher, ['-I', '-c', 'import pip; print(1)'], { stdio: 'pipe' }));
  } catch {
    return false;
  }
}

export function pythonSkill(id, code, manifest = {}, requirements) {
  return {
    [`skills/${id}/skill.yaml`]: stringify({ id, description: `The ${id} skill of a test.`, ...manifest }),
    [`skills/${id}/main.py`]: code,
    ...(requirements !== undefined && { [`skills/${id}/requirements.txt`]: requirements }),
  };
}

/** A folder of packages, which is pip's only index until the test ends. `addWheel` gives the wheel's hash. */
export function startIndex() {
  const dir = makeProject();
  vi.stubEnv('PIP_NO_INDEX', '1');
  vi.stubEnv('PIP_FIND_LINKS', dir);
  onTestFinished(() => vi.unstubAllEnvs());
  const addWheel = (name, files, { metadata = '', entryPoints = '' } = {}) => {
    const info = `${name}-1.0.dist-info`;
    const all = {
      ...files,
      [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n${metadata}`,
      [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
      [`${info}/entry_points.txt`]: entryPoints,
      [`${info}/RECORD`]: '',
    };
    const wheel = zipSync(Object.fromEntries(Object.entries(all).map(([path, text]) => [path, strToU8(text)])));
    writeFileSync(join(dir, `${name}-1.0-py3-none-any.whl`), wheel);
    return createHash('sha256').update(wheel).digest('hex');
  };
  return { dir, addWheel };
}

/** A skill that runs `input.code` as the body of a function, plain or async, and otherwise gives its process id. */
export function scriptedPython({ isAsync = false } = {}) {
  const def = isAsync ? 'async def' : 'def';
  return `import asyncio, os, sys, textwrap, time
${def} execute(input, context):
    scope = dict(globals())
    exec("${def} run(input, context):\\n" + textwrap.indent(input.get("code", "return os.getpid()"), " "), scope)
    return ${isAsync ? 'await ' : ''}scope["run"](input, context)
`;
}
