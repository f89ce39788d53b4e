import { setImmediate } from 'node:timers/promises';

/** For long work: call the returned function after each step. Once per time slice, it yields to waiting calls. */
export function pauser(sliceMs: number): () => Promise<void> | undefined {
  let since = performance.now();
  return () => {
    if (performance.now() - since < sliceMs) return undefined;
    return setImmediate().then(() => void (since = performance.now()));
  };
}
