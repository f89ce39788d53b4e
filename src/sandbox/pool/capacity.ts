import type { PooledProcess } from './pooled-process.js';

/** A pool, as the budget sees it. */
export interface BudgetedPool {
  readonly skillId: string;
  readonly members: readonly PooledProcess[];
  /** Tells the pool that a process may be available now. */
  wake(): void;
}

/** The bounds that a new process must fit, in the order in which they are tried. */
export type Bound = 'share' | 'depth' | 'cap';

/** The request of a pool that has waiting calls and no process for them, with the limit that last blocked it. */
export interface ProcessRequest {
  minDepth: number;
  heldBy: Bound | 'boots';
}

/** `needed` of the processes in `among` must end before `bound` allows another. */
export interface Shortage {
  bound: Bound;
  among: PooledProcess[];
  needed: number;
}

export interface Usage {
  cap: number;
  pools: BudgetedPool[];
  /** The number of processes, not counting spares that the requester could take. */
  processes: number;
  /** The pools that began waiting for a process before the requester. */
  ahead: [BudgetedPool, ProcessRequest][];
}

/**
 * The first limit that leaves no room for one more process of `requester`. A running call cannot be taken off its
 * process, so capacity is reserved: the last quarter of the cap is only for a caller's first process of a skill, and
 * the last eighth only for a skill's first process.
 */
export function findShortage(
  requester: BudgetedPool,
  minDepth: number,
  { cap, pools, processes, ahead }: Usage,
): Shortage | undefined {
  // Far from the cap no bound can apply, and the processes need not be walked.
  if (processes + ahead.length < Math.floor(cap / 2)) return undefined;
  const over = (bound: Bound, among: PooledProcess[], needed: number): Shortage | undefined =>
    needed > 0 ? { bound, among, needed } : undefined;
  const members = pools.flatMap((pool) => pool.members);
  const working = members.filter(({ waitsOnNested }) => !waitsOnNested);
  const isSameSkill = ({ skillId }: BudgetedPool): boolean => skillId === requester.skillId;

  const grows = requester.members.some(({ load, leaving }) => load > 0 || !leaving);
  const skillHasProcess = pools.some((pool) => isSameSkill(pool) && pool.members.length > 0);
  const share = minDepth > 0 || !skillHasProcess ? Infinity : Math.max(cap - Math.ceil(cap / (grows ? 4 : 8)), 1);
  // Another skill's only process does not count against the share while it is idle.
  const competing = pools.flatMap((pool) =>
    pool.members.filter((member) => {
      if (isSameSkill(pool)) return member.minDepth === 0;
      return !member.waitsOnNested && (pool.members.length > 1 || member.load > 0);
    }),
  );
  const competingAhead = ahead.filter(
    ([other, request]) => (grows || isSameSkill(other)) && request.minDepth === 0,
  ).length;
  const level = members.filter((member) => member.minDepth === minDepth);
  const levelAhead = ahead.filter(([, request]) => request.minDepth === minDepth && request.heldBy !== 'share').length;
  const counted = processes - (members.length - working.length);
  const capAhead = ahead.filter(([, { heldBy }]) => heldBy === 'cap').length;
  return (
    over('share', competing, competing.length + competingAhead + 1 - share) ??
    over('depth', level, level.length + levelAhead + 1 - (minDepth === 0 ? 2 * cap : cap)) ??
    over('cap', working, counted + capAhead + 1 - cap)
  );
}
