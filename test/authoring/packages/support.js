import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { planInstall } from '../../../src/authoring/packages/install.js';
import { apply } from '../../../src/authoring/packages/installed.js';
import { pack } from '../../../src/authoring/packages/pack.js';
import { DEFAULT_SETTINGS } from '../../../src/config/settings.js';
import { makeProject } from '../../support/project.js';

export const { limits } = DEFAULT_SETTINGS;

/** A skill with no code, which is quick to check. */
export const manual = (text = 'Say hello.', name = 'greet') => ({
  'SKILL.md': `---\nname: ${name}\ndescription: Greets.\n---\n${text}\n`,
});

export const newProject = (...files) => ({ dir: makeProject(...files), limits });

export function packFolder(folder, options = {}) {
  return pack({ folder, out: join(makeProject(), 'out.tgz'), limits, note: () => {}, ...options });
}

/** Installs as a person who agrees. */
export async function install(project, text, options = {}, present = []) {
  const plan = await planInstall(project, { text, ...options }, present);
  return { ...plan, kept: await apply(project, plan.change) };
}

export function git(cwd, ...args) {
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  return execFileSync('git', [...identity, ...args], { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();
}
