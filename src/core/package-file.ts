import { fileURLToPath } from 'node:url';

/** The absolute path of a file that Skillyard ships, given from the package's root. It is the same from `src/` and `dist/`. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
