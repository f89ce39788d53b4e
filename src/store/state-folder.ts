import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, SkillError } from '../core/errors.js';

/** Makes sure of the project's `.skillyard` folder, and returns its path. */
export function openStateFolder(dir: string): string {
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) {
    throw new SkillError('INVALID_INPUT', `There is no folder ${dir}. Name the folder that holds skills/.`);
  }
  const stateDir = join(dir, '.skillyard');
  const ignoreFile = join(stateDir, '.gitignore');
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    if (!existsSync(ignoreFile)) writeFileSync(ignoreFile, '*\n');
  } catch (error) {
    const message = `Cannot keep state in ${stateDir} (${messageOf(error)}). It needs write access and free disk space.`;
    throw new SkillError('STORE_UNAVAILABLE', message, { cause: error });
  }
  return stateDir;
}
