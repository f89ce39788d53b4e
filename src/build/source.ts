import { readdirSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { readBounded } from '../config/read-bounded.js';
import { problemIn, quote } from '../config/yaml/finding.js';
import {
  DEFAULT_ENTRIES,
  depthOf,
  isLeftOut,
  isVirtualenv,
  MANIFEST,
  MAX_DEPTH,
  targetWithin,
} from '../core/layout.js';
import type { Problem } from '../core/problem.js';
import { BuildFailure } from './build-failure.js';
import {
  entryModule,
  leavesFolder,
  pythonEntryModule,
  SHARED_ENTRY,
  SHARED_PYTHON_ENTRY,
  splitEntry,
} from './entry.js';

/** Contents by path, relative to the skill's folder. */
export type Files = Map<string, Buffer>;

export const SCRIPT = /\.([cm]?[jt]s)$/;

const LARGE_BYTES = 1024 * 1024;
const SHRINK = 'Move large data out of the folder, or raise the limit in skillyard.yaml.';

/** Reads a skill's own files once, so that what is hashed, checked and copied is the same. */
export async function readSource(
  dir: string,
  folder: string,
  limits: { code_bytes: number; code_files: number },
): Promise<{ files: Files; warnings: Problem[] }> {
  const root = `${dir}/${folder}`;
  const files: Files = new Map();
  const warnings: Problem[] = [];
  let bytes = 0;
  let count = 0;

  const walk = async (prefix: string, real: string): Promise<void> => {
    const children = readdirSync(real, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    const names = children.map(({ name }) => name);
    const otherSkill = names.includes(MANIFEST) && depthOf(`${folder}/${prefix}`) - 1 <= MAX_DEPTH;
    if (prefix !== '' && (otherSkill || isVirtualenv(names))) return;
    for (const child of children) {
      const name = prefix + child.name;
      if (isLeftOut(child.name) || name === MANIFEST) continue;
      if (++count > limits.code_files) {
        throw BuildFailure.of('', `The skill has more than ${limits.code_files} files (limits.code_files).`, SHRINK);
      }
      if (count % 200 === 0) await setImmediate();
      const own = `${real}/${child.name}`;
      const path = child.isSymbolicLink() ? targetWithin(root, own) : own;
      const stats = path === undefined ? undefined : statSync(path);
      if (path && stats?.isFile()) {
        bytes += stats.size;
        if (bytes > limits.code_bytes) {
          throw BuildFailure.of(name, `The skill's files pass ${limits.code_bytes} bytes (limits.code_bytes).`, SHRINK);
        }
        files.set(
          name,
          stats.size > LARGE_BYTES ? await readFile(path) : readBounded(path, limits.code_bytes, 'the limit'),
        );
      } else if (path && stats?.isDirectory() && !(child.isSymbolicLink() && loops(root, real, path))) {
        await walk(`${name}/`, path);
      } else {
        const message = "This is left out: it is neither a plain file nor a link to one of the skill's own files.";
        warnings.push(
          problemIn(name, { severity: 'warning', message, fix: 'Put a copy in its place if the code needs it.' }),
        );
      }
    }
  };
  await walk('', root);
  return { files, warnings };
}

/** The file to load. Where `stated` names an export, that is a module which is added for it. Throws as `findEntry` does. */
export function withEntry(files: Files, stated: string | undefined): { files: Files; entry: string } {
  const { file, exported } = stated === undefined ? {} : splitEntry(stated);
  const isPython = file?.endsWith('.py');
  const standIn = isPython ? SHARED_PYTHON_ENTRY : SHARED_ENTRY;
  if (file && leavesFolder(file) && files.has(standIn)) return { files, entry: standIn };
  const entry = findEntry(file, (name) => files.has(name));
  if (exported === undefined) return { files, entry };
  const { dir, base, name } = posix.parse(entry);
  const added = posix.join(dir, posix.basename(standIn));
  const module = isPython ? pythonEntryModule(name, exported) : entryModule(`./${base}`, entry, exported);
  return { files: new Map(files).set(added, module), entry: added };
}

/** Throws a `BuildFailure` where there is no entry that can run. */
export function findEntry(stated: string | undefined, exists: (name: string) => boolean): string {
  const entry = stated === undefined ? DEFAULT_ENTRIES.find(exists) : posix.normalize(stated.replaceAll('\\', '/'));
  if (entry === undefined) {
    throw BuildFailure.of(
      MANIFEST,
      'The skill has no code.',
      'Add index.ts, index.js or main.py beside it, or name a file with "entry".',
    );
  }
  if (!exists(entry)) {
    const fix = leavesFolder(entry)
      ? "Name a file inside the skill's folder. Only a skill that was written in the project can share its code."
      : "Name a file inside the skill's folder; dotfiles and node_modules are left out.";
    throw BuildFailure.of(MANIFEST, `The entry ${quote(entry)} is not among the skill's files.`, fix);
  }
  if (SCRIPT.test(entry) || entry.endsWith('.py')) return entry;
  throw BuildFailure.of(
    entry,
    'Skillyard does not support this kind of entry.',
    'Use JavaScript, TypeScript or Python.',
  );
}

function loops(root: string, parent: string, target: string): boolean {
  return `${targetWithin(root, parent)}/`.startsWith(`${target}/`);
}
