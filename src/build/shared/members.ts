import { join, relative } from 'node:path';
import { parse } from 'yaml';
import { messageOf } from '../../core/errors.js';
import { isObject, type JsonObject } from '../../core/json.js';
import { isLeftOut } from '../../core/layout.js';
import { PACKAGE, parsePackageFile } from '../package-file.js';
import { Refusal } from './boundary.js';
import type { Disk } from './disk.js';
import { foreignOrigin } from './origin.js';

const MAX_DEPTH = 8;

/** The folder of each package of the workspace, by name. */
export function membersOf(disk: Disk): Map<string, string> {
  return disk.once('members', (disk) => {
    const { workspaces } = packageIn(disk, disk.root) ?? {};
    const stated = pnpmSettings(disk).packages ?? (isObject(workspaces) ? workspaces.packages : workspaces);
    const patterns = (Array.isArray(stated) ? stated : []).map((pattern) => String(pattern).trim());
    const expandAll = (some: string[]): string[] =>
      some.flatMap((pattern) => expand(disk, disk.root, pattern.split(/[\\/]/), 0));
    const excluded = new Set(expandAll(patterns.filter((one) => one.startsWith('!')).map((one) => one.slice(1))));
    const members = new Map<string, string>();
    for (const folder of expandAll(patterns.filter((one) => !one.startsWith('!')))) {
      const name = excluded.has(folder) ? undefined : nameIn(disk, folder);
      // A pattern such as skills/* must not let a stranger's package.json say what the project's imports mean.
      if (name !== undefined && !members.has(name) && !foreignOrigin(disk, disk.project, folder))
        members.set(name, folder);
    }
    return members;
  });
}

export function packageIn(disk: Disk, folder: string): JsonObject | undefined {
  const file = join(folder, PACKAGE);
  return disk.once(`package ${file}`, (disk) => {
    try {
      return disk.isFile(file) ? parsePackageFile(disk.read(file)) : undefined;
    } catch (error) {
      throw unreadable(disk, file, error, 'Make it valid JSON in UTF-8, with no comments or trailing commas.');
    }
  });
}

export function pnpmSettings(disk: Disk): Record<string, unknown> {
  const file = join(disk.root, 'pnpm-workspace.yaml');
  return disk.once('pnpm', (disk) => {
    try {
      const value: unknown = disk.isFile(file) ? parse(new TextDecoder().decode(disk.read(file))) : {};
      return isObject(value) ? value : {};
    } catch (error) {
      throw unreadable(disk, file, error, 'Make it valid YAML.');
    }
  });
}

export function unreadable(disk: Disk, file: string, error: unknown, fix: string): Refusal {
  const [cause] = messageOf(error).split('\n');
  return new Refusal(`needs ${relative(disk.root, file)}, which cannot be read: ${cause}`, fix);
}

/** One broken package.json must not break the skills that use the others. */
function nameIn(disk: Disk, folder: string): string | undefined {
  try {
    const name = packageIn(disk, folder)?.name;
    return typeof name === 'string' ? name : undefined;
  } catch {
    return /"name"\s*:\s*"([^"]+)"/.exec(disk.read(join(folder, PACKAGE)).toString())?.[1];
  }
}

function expand(disk: Disk, folder: string, [first, ...rest]: string[], depth: number): string[] {
  if (first === undefined) return [folder];
  if (first === '' || first === '.') return expand(disk, folder, rest, depth);
  if (depth > MAX_DEPTH || isLeftOut(first)) return [];
  const into = (name: string, parts: string[]): string[] => expand(disk, join(folder, name), parts, depth + 1);
  if (!/[*{]/.test(first)) return into(first, rest);
  const names = disk.foldersIn(folder).filter((name) => !isLeftOut(name));
  if (first === '**')
    return [...expand(disk, folder, rest, depth), ...names.flatMap((name) => into(name, [first, ...rest]))];
  const source = first
    .replace(/[.+?^$()|[\]]/g, '\\$&')
    .replace(/\*+/g, '.*')
    .replace(/\{([^{}]*)\}/g, (_, choices: string) => `(?:${choices.replaceAll(',', '|')})`);
  const pattern = new RegExp(`^${source}$`);
  return names.filter((name) => pattern.test(name)).flatMap((name) => into(name, rest));
}
