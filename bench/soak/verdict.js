/** A figure may grow by `slack`, and by `share` of itself. What leaks from the start grows by about four fifths. */
const GAUGES = {
  live: { title: 'live data, MB', slack: 1, digits: 1 },
  resident: { title: 'resident memory, MB', slack: 16 },
  descriptors: { title: 'other descriptors', slack: 20 },
  threads: { title: 'threads', slack: 1 },
  processes: { title: 'descendants', slack: 5 },
  allThreads: { title: 'threads, with descendants', slack: 40 },
  zombies: { title: 'zombies', slack: 0 },
  forkResident: { title: "fork server's memory, MB", slack: 4 },
  forkDescriptors: { title: "fork server's descriptors", slack: 4 },
  workspaces: { title: 'workspaces', slack: 4 },
  owners: { title: "callers' data folders", slack: 4 },
  entries: { title: 'files and folders', slack: 20, share: 0.1 },
  disk: { title: 'their size, MB', slack: 0.2, share: 0.1, digits: 2 },
  database: { title: 'database, MB', slack: 0.05, share: 0.1, digits: 2 },
  log: { title: 'write-ahead log, MB', slack: 1, digits: 2 },
};
const TABLE = { slack: 6, share: 0.25 };
const IN_PROGRESS = ['live', 'resident', 'descriptors', 'processes', 'entries', 'database'];

export const RULE = `The first third warms up. A figure has levelled off if its lower quartile over the last third is no more than the allowed
growth above its lower quartile over the middle third. Live data is the server's, without compiled code, after a collection.
Other descriptors are the server's, less what its live children and its callers' open connections account for.`;

export const HEADER = ['minute', ...IN_PROGRESS.map((key) => GAUGES[key].title)].join('  ');

export function rowOf(minute, figures) {
  const cell = (key) => figures[key].toFixed(GAUGES[key].digits).padStart(GAUGES[key].title.length);
  return [minute.padEnd(6), ...IN_PROGRESS.map(cell)].join('  ');
}

/** Gives the closing table, and the figures that still grow. Tables that stayed empty are left out. */
export function judge(samples) {
  const third = Math.floor(samples.length / 3);
  const figures = Object.keys(samples.at(-1))
    .filter((key) => key in GAUGES || samples.some((each) => each[key] > 0))
    .map((key) => {
      const { title = key, slack, share = 0, digits } = GAUGES[key] ?? TABLE;
      const [middle, last] = [samples.slice(-2 * third, -third), samples.slice(-third)].map((part) =>
        floorOf(part, key),
      );
      const allowed = slack + share * middle;
      const cells = [middle, last, last - middle, allowed].map((value) => value.toFixed(digits));
      return { title, cells, grows: !(last - middle <= allowed) };
    });
  const line = ({ title, cells }) => title.padEnd(28) + cells.map((cell) => cell.padStart(9)).join('');
  return {
    lines: [{ title: '', cells: ['middle', 'last', 'growth', 'allowed'] }, ...figures].map(line),
    growing: figures.filter(({ grows }) => grows).map(({ title }) => title),
  };
}

/** The lower quartile. A leak raises the floor, while passing work only raises the peaks. */
function floorOf(samples, key) {
  return samples.map((each) => each[key]).sort((a, b) => a - b)[samples.length >> 2];
}
