// Import this first. Node ignores its precompiled built-in modules while any V8 flag differs from its default.
import { setEngineFlag } from './engine-flags.js';
import { deferParserOptimisation } from './http-parser.js';

/** A process that gets no skill for this long is a spare. */
const SPARE_AFTER_MS = 50;
const EMPTY_MODULE = 'data:text/javascript,';
/** Each Worker has a young generation of its own, and all of them count against the process's memory. */
const WORKER_SEMI_SPACE_MB = 4;

/** The main heap is already sized, so these can be reset. Only a new Worker reads them again. */
const HEAP_FLAGS = process.execArgv.filter((flag) => /^--max-(old|semi)-space-size=/.test(flag));
for (const flag of HEAP_FLAGS) setEngineFlag(flag.replace(/\d+$/, '0'));
// So can this, since the main heap was made without a reducer and never gets one.
if (process.execArgv.includes('--no-memory-reducer')) setEngineFlag('--memory-reducer');
limitWorkers();
deferParserOptimisation();

const warmUp = setTimeout(startModuleLoader, SPARE_AFTER_MS);

/** Call it before any code of a skill runs. */
export function finishBoot(): void {
  clearTimeout(warmUp);
}

/** The flags come back with the first Worker and then stay, since that may start others. */
function limitWorkers(): void {
  const threads = require('node:worker_threads') as { Worker: new () => object };
  threads.Worker = new Proxy(threads.Worker, {
    construct(original, args, target) {
      for (const flag of [...HEAP_FLAGS, `--max-semi-space-size=${WORKER_SEMI_SPACE_MB}`]) setEngineFlag(flag);
      return Reflect.construct(original, args, target) as object;
    },
  });
}

/** Warms up Node's ES module loader, whose start is most of the cost of loading a small skill. */
function startModuleLoader(): void {
  const { readFile } = require('node:fs/promises') as typeof import('node:fs/promises');
  void Promise.allSettled([readFile(__filename), import(EMPTY_MODULE)]);
}
