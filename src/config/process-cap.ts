import { totalmem } from 'node:os';

/** The private memory of a small skill's process. */
const SMALL_PROCESS_BYTES = 12 * 1024 * 1024;
export const LEAST_PROCESSES = 8;
const MOST = 1024;

/** Half of the machine's memory, or of the cgroup's, is for sandbox processes. */
export const PROCESS_MEMORY_BYTES = Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2;

const holders = new Set<() => number>();

/** What the pools and the MCP servers hold of that memory. Each of them keeps the sum within it. */
export const processMemory = {
  /** Gives the function that stops counting it. */
  track(heldBytes: () => number): () => void {
    holders.add(heldBytes);
    return () => holders.delete(heldBytes);
  },
  total(except?: () => number): number {
    let bytes = 0;
    for (const heldBytes of holders) if (heldBytes !== except) bytes += heldBytes();
    return bytes;
  },
};

/** The default of `limits.processes`: as many small ones as fit. */
export function processCap(memoryBytes = PROCESS_MEMORY_BYTES): number {
  return Math.min(Math.max(Math.floor(memoryBytes / SMALL_PROCESS_BYTES), LEAST_PROCESSES), MOST);
}
