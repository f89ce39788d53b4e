import { closeSync, openSync, readFileSync } from 'node:fs';
import { OWN_PROC_FILES } from './library-data.js';

export interface Usage {
  /** Writable private memory, touched or not: what RLIMIT_DATA counts. */
  dataBytes: number;
  /** Memory of its own that it has touched, in RAM or in swap. */
  heldBytes: number;
  /** Shared memory that it has touched, such as a mapped file in a tmpfs. */
  sharedBytes: number;
  threads: number;
}

/** Undefined where the system has no /proc, and for a process that has ended. */
export function readUsage(pid: number): Usage | undefined {
  let status: string;
  try {
    status = readFileSync(`/proc/${pid}/status`, 'latin1');
  } catch {
    return undefined;
  }
  const field = (name: string): number => Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(status)?.[1] ?? 0);
  return {
    dataBytes: field('VmData') * 1024,
    heldBytes: (field('RssAnon') + field('VmSwap') + field('VmPTE')) * 1024,
    sharedBytes: field('RssShmem') * 1024,
    threads: field('Threads'),
  };
}

/**
 * Landlock ties a grant to an inode, and /proc makes a new inode whenever it has dropped a file from its cache. Holding
 * these files open keeps them readable for the guest. Returns the function that lets go.
 */
export function pinStatFile(pid: number): () => void {
  const descriptors = OWN_PROC_FILES.flatMap((name) => {
    try {
      return openSync(`/proc/${pid}/${name}`, 'r');
    } catch {
      return [];
    }
  });
  return () => descriptors.forEach((descriptor) => closeSync(descriptor));
}
