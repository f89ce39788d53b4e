/** A key, an async result and an unknown outcome stay for days, whatever the settings say. Each may take this much. */
const KEPT_CALL_MB = 1 / 1024;

const GAUGES = [
  { key: 'live', title: 'live MB', slack: 1.5, digits: 1 },
  { key: 'resident', title: 'resident MB', slack: 16, digits: 0 },
  { key: 'descriptors', title: 'descriptors', slack: 12, digits: 0 },
  { key: 'children', title: 'children', slack: 2, digits: 0 },
  { key: 'database', title: 'database MB', slack: 0.5, digits: 2, forKept: KEPT_CALL_MB },
  { key: 'disk', title: 'other disk MB', slack: 1, digits: 2 },
  { key: 'entries', title: 'disk entries', slack: 50, digits: 0 },
];

export const RULE = `The first third warms up. A figure has levelled off if its lower quartile over the last third is no more than the allowed
growth above its lower quartile over the middle third. Live memory is data, not compiled code, after a collection. The database is also
allowed 1 KiB for each new key, async call and unknown outcome, since those are kept for days under any settings.`;

export const HEADER = line('minute', ({ title }) => title);

export function rowOf(label, figures) {
  return line(label, ({ key, digits }) => figures[key].toFixed(digits));
}

/** Gives the closing lines of the table, and the figures that still grow. */
export function judge(samples) {
  const third = Math.floor(samples.length / 3);
  const middle = quartiles(samples.slice(-2 * third, -third));
  const last = quartiles(samples.slice(-third));
  const byGauge = (figure) => Object.fromEntries(GAUGES.map((gauge) => [gauge.key, figure(gauge)]));
  const growth = byGauge(({ key }) => last[key] - middle[key]);
  const allowed = byGauge(({ slack, forKept = 0 }) => slack + forKept * (last.kept - middle.kept));
  return {
    lines: [rowOf('middle', middle), rowOf('last', last), rowOf('growth', growth), rowOf('allowed', allowed)],
    growing: GAUGES.filter(({ key }) => !(growth[key] <= allowed[key])).map(({ title }) => title),
  };
}

/** A leak raises the floor, while passing work only raises the peaks. */
function quartiles(samples) {
  const quartile = (key) => samples.map((each) => each[key]).sort((a, b) => a - b)[samples.length >> 2];
  return Object.fromEntries(Object.keys(samples[0]).map((key) => [key, quartile(key)]));
}

function line(label, cell) {
  return [label.padEnd(7), ...GAUGES.map((gauge) => cell(gauge).padStart(gauge.title.length))].join('  ');
}
