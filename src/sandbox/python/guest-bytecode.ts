import { packageFile } from '../../core/package-file.js';
import { askPython } from './find-python.js';

const COMPILE = packageFile('dist/sandbox/python/compile_guest.py');
const GUEST_PACKAGE = packageFile('dist/guest/python/skillyard_guest');
/** A command that makes one call has ended by then, and would gain nothing. */
const AFTER_MS = 1000;

/**
 * Writes the guest's bytecode to `file`. Guests may write no cache, so each compiles the source until the file is there.
 * Returns a function that resolves once nothing more will be written.
 */
export function compileGuestSoon(executable: string, file: string): () => Promise<unknown> {
  let compiled: Promise<unknown> = Promise.resolve();
  const timer = setTimeout(() => {
    compiled = askPython(executable, ['-S', '-B', COMPILE, GUEST_PACKAGE, file]).catch(() => {});
  }, AFTER_MS).unref();
  return () => {
    clearTimeout(timer);
    return compiled;
  };
}
