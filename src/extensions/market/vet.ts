import { basename } from 'node:path';
import type { SkillPackage } from '../../authoring/packages/archive.js';
import { findCredentials, NOT_A_SECRET } from '../../authoring/packages/credentials.js';
import { examine, failureOf } from '../../authoring/packages/examine.js';
import { planDependencies } from '../../build/dependency-plan.js';
import type { Limits } from '../../config/settings.js';
import { quote } from '../../config/yaml/finding.js';
import { invalidInput } from '../../core/errors.js';
import { isVirtualenv, MANIFEST, MANUAL } from '../../core/layout.js';
import type { Manifest } from '../../core/manifest.js';
import { kindOf } from '../../kinds/kinds.js';

/** The manifest of the package's one skill. Throws where a review could not cover all that would be served. Runs no code. */
export async function vet({ name, files }: Pick<SkillPackage, 'name' | 'files'>, limits: Limits): Promise<Manifest> {
  const odd = [...files.keys()].find((path) => path !== path.trim() || isVirtualenv([basename(path)]));
  if (odd !== undefined)
    throw invalidInput(`${quote(odd)} has a space at an end, or marks a virtualenv. Rename or remove it.`);
  const [top, second] = await examine(files, name, limits);
  if (top?.prefix !== '') throw invalidInput(`The package has no ${MANIFEST} or ${MANUAL} at its top. Pack one skill.`);
  if (second)
    throw invalidInput(`The package holds a second skill in ${second.prefix}. Move it out, and submit each alone.`);
  const { manifest } = top;
  const credentials = findCredentials(files);
  if (credentials.length > 0) {
    const fix = `Use "required_secrets" instead. If one is harmless, write ${NOT_A_SECRET} on its line.`;
    throw failureOf(`The skill seems to hold credentials. ${fix}`, credentials);
  }
  const plan = kindOf(manifest).traits.sandboxed ? planDependencies(files).plan : undefined;
  // A registry could give other code tomorrow than was tested and approved today.
  if (plan && !plan.carried)
    throw invalidInput('The package lacks npm dependencies that this server needs. Make it with "skillyard pack".');
  return manifest;
}
