import { existsSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../../core/errors.js';
import { checkFolder } from '../../sandbox/folders/granted-folders.js';
import { type Project, pathFrom } from '../../sandbox/folders/protected-paths.js';
import { isInside } from '../../sandbox/folders/real-paths.js';
import { wordsOf } from '../importing/names.js';
import type { Folder, Wanted } from './wanted.js';

/** Every server can read and run what lies here, and no folder is granted here. */
export const SYSTEM_PATH: RegExp = /^\/((usr\/(local\/)?)?(s?bin|lib\w*|share)|dev|proc|sys)(\/|$)/;
const NAMES_PATH = /(dir|directory|path|root|folder|repo|repository|file|db|vault|workspace)s?$/i;
const CHANGING_FILE = /\.(db|sqlite3?|duckdb|jsonl|log)$/i;

/** The folders that a server is given, by name. */
export class Folders {
  readonly granted: Map<string, Folder> = new Map();
  readonly #project: Project;

  constructor(project: Project) {
    this.#project = project;
  }

  /** Why no skill may have it, in words that go on from its path. */
  faultOf(folder: Folder): string | undefined {
    try {
      checkFolder(this.#project, folder);
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  add(folder: Folder, label: string = basename(folder.path)): void {
    const same = [...this.granted.values()].find(({ path }) => path === folder.path);
    if (same) return void (same.access = folder.access === 'write' ? 'write' : same.access);
    const words = wordsOf(label).join('-').slice(0, 40);
    const first = /^(?!(data|scratch)$)[a-z]/.test(words) ? words : `folder-${words}`.replace(/-$/, '');
    let name = first;
    for (let count = 2; this.granted.has(name); count++) name = `${first}-${count}`;
    this.granted.set(name, { ...folder });
  }

  /** The path as a manifest writes it, if it lies in a granted folder. */
  spell(path: string): string | undefined {
    const [holder] = [...this.granted]
      .filter(([, folder]) => isInside(path, folder.path))
      .sort(([, a], [, b]) => b.path.length - a.path.length);
    return holder && join(`\${folders.${holder[0]}}`, relative(holder[1].path, path));
  }
}

/** A text among a server's arguments or variables that is a path. */
export interface Mention {
  path: string;
  /** A bare word may be a folder's name by chance. */
  isSure: boolean;
  replace: (text: string) => void;
}

/** Finds the paths in `args` and `env`, which `replace` changes in place. */
export function findPaths({ args, env, base }: Wanted): Mention[] {
  const find = (label: string, text: string, replace: Mention['replace']): Mention[] => {
    const isUrl = text.startsWith('file:///') && URL.parse(text) !== null;
    const written = isUrl ? fileURLToPath(text) : text;
    if (!written || /^-|\$\{|:\/\/|[\n\0]/.test(written) || written.length > 1000) return [];
    const path = pathFrom(base, written);
    const isSpelled = /^(~|\.\.?)(\/|$)|^\//.test(written);
    const isNew = (isSpelled || CHANGING_FILE.test(path)) && dirname(path) !== '/' && existsSync(dirname(path));
    if (SYSTEM_PATH.test(path) || !(existsSync(path) || isNew)) return [];
    const isSure = isSpelled || /[./]/.test(written) || NAMES_PATH.test(label);
    return [{ path, isSure, replace: (spelled) => replace(isUrl ? `file://${spelled}` : spelled) }];
  };
  return [
    ...args.flatMap((argument, at) => {
      const [, option = '', value = argument] = /^(-[\w-]+=)(.*)$/s.exec(argument) ?? [];
      return find(option.slice(0, -1) || (args[at - 1] ?? ''), value, (text) => (args[at] = option + text));
    }),
    ...Object.entries(env).flatMap(([name, value]) => find(name, value, (text) => (env[name] = text))),
  ];
}

/** What a server that is told of this path most likely needs. A file is reached through its folder. */
export function folderFor(path: string): Folder {
  const exists = existsSync(path);
  if (exists ? statSync(path).isDirectory() : !/\.\w+$/.test(path)) return { path, access: 'write' };
  return { path: dirname(path), access: !exists || CHANGING_FILE.test(path) ? 'write' : 'read' };
}

/** Such a folder holds far more than one server's files, so it is never given for the sake of a file in it. */
export function isTooWide(folder: string): boolean {
  const home = homedir();
  const common = ['Desktop', 'Documents', 'Downloads', '.config', '.local', '.ssh'].map((name) => join(home, name));
  return [tmpdir(), '/tmp', '/etc', '/opt', ...common, home].some((each) => isInside(resolve(each), folder));
}
