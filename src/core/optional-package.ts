import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { SkillError } from './errors.js';

/** Loads a package that only some users need. It may be installed in the project or beside Skillyard. */
export function requireOptional<Module>(name: string, options: { dir: string; purpose: string }): Module {
  const load = createRequire(import.meta.url);
  let path: string;
  try {
    path = load.resolve(name, {
      paths: [options.dir, fileURLToPath(new URL('.', import.meta.url))],
    });
  } catch (cause) {
    const bare = name.split('/', name.startsWith('@') ? 2 : 1).join('/');
    const message = `${options.purpose} needs a package that is not installed. In the project, run: npm install ${bare}`;
    throw new SkillError('SKILL_UNAVAILABLE', message, { cause });
  }
  return load(path) as Module;
}
