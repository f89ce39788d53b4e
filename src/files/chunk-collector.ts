import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

const COLLECT_EVERY_BYTES = 4 * 1024 * 1024;

type Collect = (options: { type: 'minor' }) => void;

/**
 * Frees the chunks that large files leave behind. Left alone, V8 lets over 100 MB of them gather on Node 24. A minor
 * collection looks only at new objects, so it is brief however large the heap.
 */
export class ChunkCollector {
  #bytes = 0;
  #collect: Collect | undefined;

  count(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes < COLLECT_EVERY_BYTES) return;
    this.#bytes = 0;
    (this.#collect ??= findCollector())({ type: 'minor' });
  }
}

/** V8 exposes `gc` only in a context that is created while the flag is set. */
function findCollector(): Collect {
  if (globalThis.gc) return globalThis.gc as Collect;
  const { setFlagsFromString } = require('node:v8') as typeof import('node:v8');
  const { runInNewContext } = require('node:vm') as typeof import('node:vm');
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as Collect;
  setFlagsFromString('--no-expose-gc');
  return collect;
}
