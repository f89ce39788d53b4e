import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll } from 'vitest';
import { stringify } from 'yaml';
import { openRuntime } from '../../../src/runtime/open-runtime.js';
import { lendProof, writeFiles } from '../../support/project.js';

export const hasPrograms = process.platform === 'linux';

export function shellSkill(manifest = {}, id = 'shell') {
  return { [`skills/${id}/skill.yaml`]: stringify({ id, description: 'Runs commands.', shell: {}, ...manifest }) };
}

/** A skill of SKILL.md and these files. */
export function manualSkill(id, body, files = {}) {
  const all = { 'SKILL.md': `---\nname: ${id}\ndescription: The ${id} skill of a test.\n---\n${body}\n`, ...files };
  return Object.fromEntries(Object.entries(all).map(([path, content]) => [`skills/${id}/${path}`, content]));
}

export function user(id, more = {}) {
  return { id, roles: ['admin'], door: 'library', ...more };
}

/** One project for all the tests of a file. `files` may be a function. Each test keeps to callers of its own. */
export function sharedProject(files) {
  const project = {
    open: () => openRuntime({ dir: project.dir, log() {}, longLived: false }),
    call: (caller, input, more = {}) => project.runtime.call({ skill: 'shell', input, caller, ...more }),
    /** The output of a call that must succeed. */
    run: async (caller, command, input = {}, more = {}) => {
      const result = await project.call(caller, { command, ...input }, more);
      if (!result.ok) throw new Error(`${result.error.code}: ${result.error.message}`);
      return result.output;
    },
    read: async (caller, ref) => text(await project.runtime.files.read(caller, ref)),
    upload: async (caller, name, content) =>
      (await project.runtime.files.store(caller, { name }, Buffer.from(content))).ref,
  };
  beforeAll(async () => {
    project.dir = mkdtempSync(join(tmpdir(), 'skillyard-test-'));
    writeFiles(project.dir, typeof files === 'function' ? await files() : files);
    lendProof(project.dir);
    project.runtime = await project.open();
  });
  afterAll(async () => {
    await project.runtime?.close();
    rmSync(project.dir, { recursive: true, force: true, maxRetries: 5 });
  });
  return project;
}
