import { availableParallelism, cpus, loadavg, release, totalmem, type } from 'node:os';

const HEADER = ['Benchmark', 'What', 'Figure', 'Peer', 'Ratio', 'Target', 'Verdict'];
const NUMBER = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });

/** The rows as a Markdown table, under the hardware that they were measured on. */
export function formatReport(rows, { quick }) {
  const cells = [HEADER, ...rows.map(cellsOf)];
  const widths = HEADER.map((_, column) => Math.max(...cells.map((row) => row[column].length)));
  const rule = widths.map((width) => '-'.repeat(width));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  const count = (verdict) => rows.filter((row) => verdictOf(row) === verdict).length;
  return [
    hardware(),
    '',
    ...cells.toSpliced(1, 0, rule).map(line),
    '',
    `${count('met')} met, ${count('MISSED')} missed, ${count('FAILED')} failed to run.`,
    ...(quick ? ['A quick run is smaller and shorter than the targets assume: do not quote its figures.'] : []),
  ].join('\n');
}

function hardware() {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  const machine = `${cpus()[0]?.model}, ${availableParallelism()} cores, ${memory}`;
  return `${machine}; ${type()} ${release()} ${process.arch}; Node ${process.version}; load ${loadavg()[0].toFixed(1)}`;
}

function cellsOf(row) {
  const { name, what, value, unit, peer, atLeast, atMost } = row;
  const bound = (limit) => (peer ? `${limit}×` : amount(limit, unit));
  const targets = [atLeast !== undefined && `≥ ${bound(atLeast)}`, atMost !== undefined && `≤ ${bound(atMost)}`];
  return [
    name,
    what,
    value === undefined ? '' : amount(value, unit),
    peer ? `${amount(peer.value, unit)} ${peer.name}` : '',
    peer ? `${(value / peer.value).toFixed(2)}×` : '',
    targets.filter(Boolean).join(', '),
    verdictOf(row),
  ];
}

function verdictOf({ failed, value, peer, atLeast, atMost }) {
  if (failed) return 'FAILED';
  if (atLeast === undefined && atMost === undefined) return '';
  const judged = peer ? value / peer.value : value;
  return judged >= (atLeast ?? -Infinity) && judged <= (atMost ?? Infinity) ? 'met' : 'MISSED';
}

function amount(value, unit = '') {
  return `${(unit === '%' ? PERCENT : NUMBER).format(value)}${/^[%/]|^$/.test(unit) ? '' : ' '}${unit}`;
}
