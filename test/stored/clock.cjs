// Preloaded into Skillyard to move its clock by CLOCK_SHIFT_MS, so that stored keys, files and tokens never grow old.
const shift = Number(process.env.CLOCK_SHIFT_MS);
const realNow = Date.now;
const now = () => realNow() + shift;

Date.now = now;
globalThis.Date = new Proxy(Date, {
  construct: (RealDate, args, target) => Reflect.construct(RealDate, args.length > 0 ? args : [now()], target),
});
