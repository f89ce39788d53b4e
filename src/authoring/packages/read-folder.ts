import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Files } from '../../build/source.js';
import { readBounded } from '../../config/read-bounded.js';
import { isLeftOut, isVirtualenv, targetWithin } from '../../core/layout.js';
import { EntryChecker, refusal, type SizeLimits } from './contents.js';

export interface FolderContents {
  files: Files;
  /** Dotfiles, installed packages and virtualenvs. */
  leftOut: string[];
}

/** Takes what a snapshot would, and the manifests too. A link to one of the folder's own files becomes a copy. */
export function readFolder(root: string, limits: SizeLimits): FolderContents {
  const contents: FolderContents = { files: new Map(), leftOut: [] };
  const checker = new EntryChecker(limits);
  const walk = (prefix: string, real: string, above: string[]): void => {
    const children = readdirSync(real, { withFileTypes: true });
    if (prefix !== '' && isVirtualenv(children.map(({ name }) => name))) {
      return void contents.leftOut.push(prefix.slice(0, -1));
    }
    for (const child of children) {
      const path = prefix + child.name;
      const own = join(real, child.name);
      if (isLeftOut(child.name)) {
        contents.leftOut.push(path);
        continue;
      }
      const target = child.isSymbolicLink() ? targetWithin(root, own) : own;
      if (target === undefined || above.includes(target))
        throw refusal(path, "is a link to none of the skill's own files");
      const stats = statSync(target);
      if (stats.isDirectory()) walk(`${path}/`, target, [...above, target]);
      else if (stats.isFile()) {
        checker.check(path, stats.size);
        contents.files.set(path, readBounded(target, limits.code_bytes, 'limits.code_bytes'));
      } else throw refusal(path, 'is not a plain file');
    }
  };
  const top = realpathSync(root);
  walk('', top, [top]);
  return contents;
}
