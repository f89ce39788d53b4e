import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { SkillError } from './skill/errors.js';

/** Imports a package that only some users need. It may be installed in the project or beside Skillyard. */
export async function importOptional<Module>(name: string, options: { dir: string; purpose: string }): Promise<Module> {
  let path: string;
  try {
    path = createRequire(import.meta.url).resolve(name, {
      paths: [options.dir, fileURLToPath(new URL('.', import.meta.url))],
    });
  } catch (cause) {
    const bare = name.split('/', name.startsWith('@') ? 2 : 1).join('/');
    const message = `${options.purpose} needs a package that is not installed. In the project, run: npm install ${bare}`;
    throw new SkillError('SKILL_UNAVAILABLE', message, { cause });
  }
  return (await import(pathToFileURL(path).href)) as Module;
}
