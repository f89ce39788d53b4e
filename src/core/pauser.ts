import { setImmediate } from 'node:timers/promises';

/** For long work: call what this gives after each step. Once in every slice, it lets waiting calls run. */
export function pauser(sliceMs: number): () => Promise<void> | undefined {
  let since = performance.now();
  return () => {
    if (performance.now() - since < sliceMs) return undefined;
    return setImmediate().then(() => void (since = performance.now()));
  };
}
