import { type Dirent, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Files } from '../../build/source.js';
import { readBounded } from '../../config/read-bounded.js';
import { isLeftOut, isSearched, isVirtualenv, targetWithin } from '../../core/layout.js';
import { isLicence, isMarker } from './collection.js';
import { EntryChecker, refusal, type SizeLimits } from './contents.js';

export interface FolderContents {
  files: Files;
  /** Dotfiles, installed packages and virtualenvs, and all that lies outside a collection's skills. */
  leftOut: string[];
  /** The links in a collection that were not taken. */
  skipped: string[];
}

/** Takes what a snapshot would, and the manifests too. A link to one of the folder's own files becomes a copy. */
export function readFolder(root: string, limits: SizeLimits): FolderContents {
  const contents: FolderContents = { files: new Map(), leftOut: [], skipped: [] };
  const checker = new EntryChecker(limits);
  const top = realpathSync(root);
  const isCollection = !readdirSync(top).some(isMarker);
  /** `around` is the prefix of the outermost skill, once the walk has entered one. */
  const walk = (prefix: string, real: string, above: string[], around: string | undefined): void => {
    const children = readdirSync(real, { withFileTypes: true });
    if (prefix !== '' && isVirtualenv(children.map(({ name }) => name))) {
      return void contents.leftOut.push(prefix.slice(0, -1));
    }
    const skill = around ?? (children.some((child) => isMarker(child.name) && child.isFile()) ? prefix : undefined);
    for (const child of children) {
      const path = prefix + child.name;
      const own = join(real, child.name);
      if (skill === undefined ? !belongsToCollection(child) : isLeftOut(child.name)) {
        contents.leftOut.push(path);
        if (skill === undefined && child.isSymbolicLink()) contents.skipped.push(path);
        continue;
      }
      const target = child.isSymbolicLink() ? targetWithin(join(root, skill ?? ''), own) : own;
      if (target === undefined || above.includes(target)) {
        if (!isCollection) throw refusal(path, "is a link to none of the skill's own files");
        contents.leftOut.push(path);
        contents.skipped.push(path);
        continue;
      }
      const stats = statSync(target);
      if (stats.isDirectory()) walk(`${path}/`, target, [...above, target], skill);
      else if (stats.isFile()) {
        checker.check(path, stats.size, skill ?? prefix);
        contents.files.set(path, readBounded(target, limits.code_bytes, 'limits.code_bytes'));
      } else throw refusal(path, 'is not a plain file');
    }
  };
  walk('', top, [top], isCollection ? undefined : '');
  return contents;
}

/** For what lies outside its skills. */
function belongsToCollection(child: Dirent): boolean {
  return child.isDirectory() ? isSearched(child.name) : child.isFile() && isLicence(child.name);
}
