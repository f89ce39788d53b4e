import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/bin/skillyard.cjs');

export const ECHO = 'module.exports = async (input) => input;';

/** The files of one skill. `manifest` needs no id or description. */
export function skill(id, code, manifest = {}, folder = id) {
  return {
    [`skills/${folder}/skill.yaml`]: stringify({ id, description: `The ${id} skill of a test.`, ...manifest }),
    [`skills/${folder}/index.js`]: code,
  };
}

export function writeFiles(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
}

/** A project folder that is removed when the test ends. */
export function makeProject(...fileSets) {
  const dir = mkdtempSync(join(tmpdir(), 'skillyard-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  const files = Object.assign({}, ...fileSets);
  writeFiles(dir, files);
  if (Object.keys(files).some((name) => name.startsWith('skills/'))) lendProof(dir);
  return dir;
}

/** Spares the project its probe of the sandbox. */
export function lendProof(dir) {
  const proofs = process.env.SKILLYARD_TEST_PROOFS;
  if (!proofs) return;
  mkdirSync(join(dir, '.skillyard'), { recursive: true, mode: 0o700 });
  cpSync(proofs, join(dir, '.skillyard/probes'), { recursive: true });
}
