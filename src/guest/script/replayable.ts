// A script is resumed by running it again with the same answers in the same order. So all else that it can read must
// follow from those: the clock, chance and timers.

/** The clock also moves with use, so that a loop that waits for it ends. About as many as take a millisecond. */
const READS_PER_MS = 20_000;

/** Asks the host for a timer, and gives its number. */
export type Sleep = (ms: number, wake: () => void) => number;

/** Replaces `Date` and `performance`. The returned function moves the clock forward to a time. */
export function installClock(startedAt: number): (time: number) => void {
  let time = startedAt;
  let reads = 0;
  const now = (): number => (++reads % READS_PER_MS === 0 ? ++time : time);
  const RealDate = Date;
  RealDate.now = now;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args: unknown[], newTarget) =>
      Reflect.construct(target, args.length > 0 ? args : [now()], newTarget) as object,
    apply: () => new RealDate(now()).toString(),
  });
  replace('performance', { timeOrigin: startedAt, now: () => now() - startedAt });
  return (to) => {
    time = Math.max(time, to);
  };
}

/** Replaces `Math.random` and `crypto`, with the generator known as SFC32. */
export function installChance(seed: string): void {
  let [a = 0, b = 0, c = 0, count = 0] = [0, 8, 16, 24].map((at) => Number.parseInt(seed.slice(at, at + 8), 16));
  const next = (): number => {
    const value = (a + b + count) | 0;
    count = (count + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + value) | 0;
    return value >>> 0;
  };
  Math.random = () => (next() * 2 ** 21 + (next() >>> 11)) / 2 ** 53;
  const digit = (place: string): string => (place === 'x' ? next() & 15 : (next() & 3) | 8).toString(16);
  replace('crypto', { randomUUID: () => 'xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx'.replace(/[xy]/g, digit) });
}

/** The host keeps the timers, so that each takes its place among the answers to calls. */
export function installTimers(sleep: Sleep, moveClock: (time: number) => void): void {
  const live = new Set<number>();
  const start = (repeats: boolean, run: (...args: unknown[]) => void, delay: unknown, args: unknown[]): number => {
    const ms = Math.max(Number(delay) || 0, 0);
    const arm = (): number => {
      const due = Date.now() + Math.ceil(ms);
      return sleep(ms, () => {
        if (!live.has(handle)) return;
        moveClock(due);
        if (repeats) arm();
        else live.delete(handle);
        run(...args);
      });
    };
    const handle = arm();
    live.add(handle);
    return handle;
  };
  const clear = (handle: number): void => void live.delete(handle);
  Object.assign(globalThis, {
    setTimeout: (run: () => void, ms: unknown, ...args: unknown[]) => start(false, run, ms, args),
    setInterval: (run: () => void, ms: unknown, ...args: unknown[]) => start(true, run, ms, args),
    setImmediate: (run: () => void, ...args: unknown[]) => start(false, run, 0, args),
    clearTimeout: clear,
    clearInterval: clear,
    clearImmediate: clear,
  });
}

export function replace(name: string, value: unknown): void {
  Object.defineProperty(globalThis, name, { value, configurable: true, writable: true });
}
