import type { Call } from '../../core/call.js';
import { AHEAD_MS, mayGoAhead } from '../process/next-calls.js';
import { type PooledProcess, SOON_MS } from './pooled-process.js';
import type { Sizing } from './sizing.js';

/** The process that takes a call without a wait in the pool's queue, if any does. */
export function findRoom(members: readonly PooledProcess[], sizing: Sizing, call: Call): PooledProcess | undefined {
  const first = firstWithRoom(members, sizing, call, SOON_MS) ?? firstWithRoom(members, sizing, call, AHEAD_MS);
  if (!first?.compute?.computes || first.load === 0) return first;
  // Calls that compute gain nothing from sharing a process, so they go to the one that holds the fewest.
  const depth = depthOf(call);
  const open = members.filter(({ serving, minDepth }) => serving && minDepth <= depth);
  let least = first;
  for (const member of depth === 0 ? open.slice(0, sizing.width) : open) {
    if (member.load < least.load && member.hasRoom(call.attempt.alone, depth)) least = member;
  }
  if (least.load > 0 && least.compute?.saturated) sizing.onCrowded();
  return least;
}

export function depthOf({ lineage }: Call): number {
  return lineage?.chain.length ?? 0;
}

/** The first, so that it stays hot, and later ones go idle and end when fewer are enough. */
function firstWithRoom(
  members: readonly PooledProcess[],
  sizing: Sizing,
  call: Call,
  aheadMs: number,
): PooledProcess | undefined {
  const depth = depthOf(call);
  let place = 0;
  for (const member of members) {
    if (!member.serving || member.minDepth > depth) continue;
    if (depth === 0 && place >= sizing.width) break;
    const ahead = depth === 0 && member.hasRoomAhead(aheadMs) && mayGoAhead(call);
    if (ahead || member.hasRoom(call.attempt.alone, depth)) {
      sizing.onTaken(place, aheadMs > SOON_MS);
      return member;
    }
    place++;
  }
  return undefined;
}
