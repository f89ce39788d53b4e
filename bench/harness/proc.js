import { readdirSync, readFileSync } from 'node:fs';

const MS_IN_TICK = 10;

/** Megabytes that the process shares with no other. */
export function privateMb(pid) {
  return sumMb(`/proc/${pid}/smaps_rollup`, /^Private_(?:Clean|Dirty): +(\d+) kB/gm);
}

/** The most megabytes that the process ever had resident, shared ones included. */
export function peakResidentMb(pid) {
  return sumMb(`/proc/${pid}/status`, /^VmHWM:\s+(\d+) kB/gm);
}

/** The live children of a host, but for its bundler and its fork server. */
export function sandboxPids(hostPid) {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.map(Number).filter((pid) => {
    const [, name, state, parent] = /\((.*)\) (\S) (\d+)/s.exec(statOf(pid)) ?? [];
    return Number(parent) === hostPid && state !== 'Z' && !['esbuild', 'skillyard-fork'].includes(name);
  });
}

/** The CPU time in milliseconds that a process and all its descendants have used, the ended ones too. */
export function treeCpuMs(rootPid) {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  const processes = pids.map((pid) => {
    const fields = statOf(pid).replace(/.*\) /s, '').split(' ').map(Number);
    return { pid: Number(pid), parent: fields[1], ticks: fields[11] + fields[12] + fields[13] + fields[14] };
  });
  const ticksOf = ({ pid, ticks }) =>
    processes.filter(({ parent }) => parent === pid).reduce((sum, child) => sum + ticksOf(child), ticks);
  return ticksOf(processes.find(({ pid }) => pid === rootPid)) * MS_IN_TICK;
}

function statOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    // It ended after the folder was listed.
    return '';
  }
}

function sumMb(file, pattern) {
  const matches = [...readFileSync(file, 'utf8').matchAll(pattern)];
  if (matches.length === 0) throw new Error(`${file} gives no memory figure.`);
  return matches.reduce((sum, [, kilobytes]) => sum + kilobytes / 1024, 0);
}
