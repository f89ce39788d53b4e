// Preloaded into the server, so that what it keeps for days or months expires within minutes, by its own code.
const LONG_TIMER_MS = 60_000;
const SHORTENED_MS = 15_000;

if (require('node:worker_threads').isMainThread) {
  const leapMs = Number(process.env.SOAK_LEAP_MS);
  const RealDate = Date;
  let aheadMs = 0;
  const now = () => RealDate.now() + aheadMs;
  globalThis.Date = new Proxy(RealDate, {
    construct: (_, given) => (given.length > 0 ? new RealDate(...given) : new RealDate(now())),
    get: (_, key) => (key === 'now' ? now : RealDate[key]),
  });
  // The signal that asks for a sample.
  process.on('SIGUSR2', () => (aheadMs += leapMs));

  // Chores that run every minute or hour must keep up.
  for (const name of ['setTimeout', 'setInterval']) {
    const real = globalThis[name];
    globalThis[name] = (run, ms, ...rest) => real(run, ms >= LONG_TIMER_MS ? SHORTENED_MS : ms, ...rest);
  }
}
