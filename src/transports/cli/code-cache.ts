import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { Script } from 'node:vm';

/** Scanning the bundled command would take longer than Node takes to start, so the build keeps V8's result. */
export function writeCodeCache(bundle: string): void {
  writeFileSync(cachePathOf(bundle), compile(bundle).createCachedData());
}

/** The bundle is one function, to be given `require` and its own path. */
export function loadBundle(bundle: string): (require: NodeJS.Require, filename: string) => void {
  const cache = cachePathOf(bundle);
  const script = compile(bundle, existsSync(cache) ? readFileSync(cache) : undefined);
  return script.runInThisContext() as ReturnType<typeof loadBundle>;
}

function compile(bundle: string, cachedData?: Buffer): Script {
  return new Script(readFileSync(bundle, 'utf8'), { filename: bundle, cachedData });
}

/** V8 checks only its version and flags, but the cache suits only the very build of Node that made it. */
function cachePathOf(bundle: string): string {
  return `${bundle}.${process.version}-${process.arch}-${statSync(process.execPath).size}.cache`;
}
