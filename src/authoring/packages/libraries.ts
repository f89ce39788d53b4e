import { dependenciesOf, PACKAGE, packageFileOf } from '../../catalog/code/package-file.js';
import type { Files } from '../../catalog/code/source.js';

/** The outside code that these folders ask for by name. */
export function librariesOf(files: Files, roots: string[]): string[] {
  return roots.flatMap((root) => {
    try {
      return dependenciesOf(packageFileOf(files, root + PACKAGE)).map(([name, range]) => `${name}@${String(range)}`);
    } catch {
      // Only a folder that is being replaced, or that has no code, gets here with a broken file.
      return [];
    }
  });
}
