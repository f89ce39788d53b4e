import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { deletedFiles, measureTree } from '../confine/scratch-usage.js';
import { type Member, membersOf } from './members.js';
import type { Supervised } from './supervised.js';

const PATROL_MS = 250;
const DELETED_MAPPING = /^([0-9a-f]+)-([0-9a-f]+) \S+ ([0-9a-f]+) \S+ (\d+) +(.+) \(deleted\)$/gm;

export interface DiskLimit {
  folder: string;
  bytes: number;
  entries: number;
}

/** Ends a tree once a folder holds too much. Files that are deleted and still in use count towards the first folder. */
export async function watchDisk(tree: Supervised, disks: DiskLimit[]): Promise<void> {
  const { child } = tree;
  const running = (): boolean => child.exitCode === null && child.signalCode === null;
  const failedBefore = new Set<DiskLimit>();
  let measuredAt = 0;
  while (running()) {
    await sleep(PATROL_MS, undefined, { ref: false });
    if (tree.activity === measuredAt && failedBefore.size === 0) continue;
    measuredAt = tree.activity;
    for (const disk of disks) {
      if (!running()) return;
      const used = await measure(disk, disk === disks[0] ? (child.pid as number) : undefined).catch(() => undefined);
      if (!running()) return;
      // A folder that is locked could hide anything, but programs do lock one for a moment.
      if (used === undefined && failedBefore.has(disk)) {
        return tree.end(`What its programs hold in ${disk.folder} could not be measured.`, 'disk');
      }
      if (used === undefined) failedBefore.add(disk);
      else failedBefore.delete(disk);
      if (used !== undefined && disk === disks[0]) tree.scratchShare = used / disk.bytes;
      if (used !== undefined && used > disk.bytes) {
        return tree.end(
          `Its programs held more than ${disk.bytes} bytes or ${disk.entries} files in ${disk.folder}.`,
          'disk',
        );
      }
    }
  }
}

async function measure({ folder, entries }: DiskLimit, group: number | undefined): Promise<number> {
  const deleted = new Map<number, number>();
  for (const member of group === undefined ? [] : membersOf(group)) {
    for (const [inode, bytes] of await heldBy(member, folder))
      deleted.set(inode, Math.max(bytes, deleted.get(inode) ?? 0));
  }
  return [...deleted.values()].reduce((sum, bytes) => sum + bytes, await measureTree(folder, entries));
}

async function heldBy({ pid, task, alive }: Member, folder: string): Promise<[inode: number, bytes: number][]> {
  if (!alive) return [];
  try {
    const maps = await readFile(`/proc/${task}/maps`, 'utf8');
    // Nothing tells the size of a deleted file that is only mapped. It reaches at least to the end of the mapping.
    const mapped = [...maps.matchAll(DELETED_MAPPING)]
      .filter((match) => match[5]?.includes(`${basename(folder)}/`))
      .map(([, start, end, offset, inode]): [number, number] => [
        Number(inode),
        Number(`0x${end}`) - Number(`0x${start}`) + Number(`0x${offset}`),
      ]);
    return [...mapped, ...(await deletedFiles(task))];
  } catch (error) {
    // A process that is ending has given up its memory, and its entries then belong to root.
    const status = await readFile(`/proc/${pid}/status`, 'latin1').catch(() => '');
    if (status.includes('VmSize')) throw error;
    return [];
  }
}
