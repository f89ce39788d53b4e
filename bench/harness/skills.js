import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';

const TEXT_INPUT = { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] };

/** The two manifests that are measured: one that declares no side effects, and one that says nothing. */
export const ECHOES = [
  { id: 'echo', label: '', targeted: true },
  { id: 'echo-default', label: ', default manifest', targeted: false },
];

export const ECHO_SKILLS = { ...skill('echo'), ...skill('echo-default', { manifest: { side_effect: undefined } }) };

/** The files of a skill that answers with the expression `returns`. Its code differs from every other skill's. */
export function skill(id, { returns = '{ text: input.text }', manifest = {} } = {}) {
  const defaults = { id, description: `Repeats its input (${id}).`, side_effect: false, input_schema: TEXT_INPUT };
  return {
    [`skills/${id}/skill.yaml`]: stringify({ ...defaults, ...manifest }),
    [`skills/${id}/index.js`]: `// ${id}\nmodule.exports = async (input) => (${returns});\n`,
  };
}

/** An echo that also says which process served it. */
export function pidSkill(id) {
  return skill(id, { returns: '{ text: input.text, pid: process.pid }' });
}

export function skillIds(count) {
  return Array.from({ length: count }, (_, index) => `skill-${index}`);
}

export function settings(values) {
  return { 'skillyard.yaml': stringify(values) };
}

export function writeFiles(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
}
