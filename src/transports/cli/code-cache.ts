import { existsSync, readFileSync, statSync } from 'node:fs';
import { Script } from 'node:vm';

/** The bundle is one function, to be given `require` and its own path. */
export function loadBundle(bundle: string): (require: NodeJS.Require, filename: string) => void {
  return compileBundle(bundle).runInThisContext() as ReturnType<typeof loadBundle>;
}

/** Scanning the bundled command would take longer than Node takes to start, so the build keeps V8's result. */
export function compileBundle(bundle: string): Script {
  const cache = cachePathOf(bundle);
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  // The build leaves only ASCII in it, which needs no decoding.
  return new Script(readFileSync(bundle, 'latin1'), { filename: bundle, cachedData });
}

/** V8 checks only its version and flags, but the cache suits only the very build of Node that made it. */
export function cachePathOf(bundle: string): string {
  return `${bundle}.${process.version}-${process.arch}-${statSync(process.execPath).size}.cache`;
}
