// Import this first. Node ignores its precompiled built-in modules while any V8 flag differs from its default.
import { setFlagsFromString } from 'node:v8';

/** A process that gets no skill for this long is a spare. */
const SPARE_AFTER_MS = 50;
const EMPTY_MODULE = 'data:text/javascript,';

/** The main heap is already sized, so these can be reset during boot. Only a new Worker reads them again. */
const HEAP_FLAGS = process.execArgv.filter((flag) => /^--max-(old|semi)-space-size=/.test(flag));
for (const flag of HEAP_FLAGS) setFlagsFromString(flag.replace(/\d+$/, '0'));

const warmUp = setTimeout(startModuleLoader, SPARE_AFTER_MS);

/** Puts the flags back. Call it before any code of a skill runs. */
export function finishBoot(): void {
  clearTimeout(warmUp);
  for (const flag of HEAP_FLAGS) setFlagsFromString(flag);
}

/** Warms up Node's ES module loader, whose start is most of the cost of loading a small skill. */
function startModuleLoader(): void {
  const { readFile } = require('node:fs/promises') as typeof import('node:fs/promises');
  void Promise.allSettled([readFile(__filename), import(EMPTY_MODULE)]);
}
