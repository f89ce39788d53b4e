import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { skill } from '../support/project.js';

/** Returns its secrets backwards, which masking does not see, so that a test can tell what it was given. */
const TELL = `
  const born = Math.random();
  let atStart;
  const reversed = (secrets) => [...JSON.stringify(secrets)].reverse().join('');
  exports.onInit = ({ secrets }) => { atStart = reversed(secrets); };
  exports.execute = (input, { secrets }) => ({ born, atStart, given: reversed(secrets) });`;

export function teller(id, names, manifest = {}, folder = id) {
  return skill(id, TELL, { required_secrets: names, side_effect: false, ...manifest }, folder);
}

/** The secrets that a teller was given, or the reason why its call failed. */
export function told(result, field = 'given') {
  if (!result.ok) return result.error.details.secrets?.[0].reason ?? result.error;
  return JSON.parse(result.output[field].split('').reverse().join(''));
}

export function settings(secrets, more = {}) {
  return { 'skillyard.yaml': stringify({ secrets, roles: { staff: { allow: ['*'] } }, ...more }) };
}

export function user(id) {
  return { id, roles: ['staff'], door: 'http' };
}

/** Every byte that the project keeps. */
export function stateOf(dir) {
  return readdirSync(join(dir, '.skillyard'), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join('\n');
}
