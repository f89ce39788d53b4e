import { readdirSync, readFileSync } from 'node:fs';

/** Megabytes that the process shares with no other. */
export function privateMb(pid) {
  return sumMb(`/proc/${pid}/smaps_rollup`, /^Private_(?:Clean|Dirty): +(\d+) kB/gm);
}

/** The most megabytes that the process ever had resident, shared ones included. */
export function peakResidentMb(pid) {
  return sumMb(`/proc/${pid}/status`, /^VmHWM:\s+(\d+) kB/gm);
}

/** The live children of a host, but for its bundler. */
export function sandboxPids(hostPid) {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.map(Number).filter((pid) => {
    const [, name, state, parent] = /\((.*)\) (\S) (\d+)/s.exec(statOf(pid)) ?? [];
    return Number(parent) === hostPid && state !== 'Z' && name !== 'esbuild';
  });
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
