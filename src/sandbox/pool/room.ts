import type { Member } from './pooled-process.js';

/** A pool, as the budget sees it. */
export interface Claimant {
  readonly skillId: string;
  readonly members: readonly Member[];
  /** There may be room now. */
  wake(): void;
}

/** The bounds that a new process must fit, in the order in which they are tried. */
export type Bound = 'share' | 'floor' | 'cap';

/** What a starving pool asks for, and what kept it waiting last. */
export interface Claim {
  floor: number;
  heldBy: Bound | 'boots';
}

/** `needed` of these processes must go before a bound has room. */
export interface Lack {
  bound: Bound;
  among: Member[];
  needed: number;
}

export interface Census {
  cap: number;
  pools: Claimant[];
  /** Every process, but for the spares that the claimant could take. */
  processes: number;
  /** The pools that were starving before the claimant. */
  ahead: [Claimant, Claim][];
}

/**
 * The first bound that leaves no room for one more process of `claimant`. A running call cannot be taken off its
 * process, so room is kept for newcomers: the last quarter of the cap is only for a caller's first process of a skill,
 * and the last eighth only for a skill's first.
 */
export function findLack(
  claimant: Claimant,
  floor: number,
  { cap, pools, processes, ahead }: Census,
): Lack | undefined {
  const over = (bound: Bound, among: Member[], needed: number): Lack | undefined =>
    needed > 0 ? { bound, among, needed } : undefined;
  const members = pools.flatMap((pool) => pool.members);
  const working = members.filter(({ waitsOnNested }) => !waitsOnNested);
  const isKin = ({ skillId }: Claimant): boolean => skillId === claimant.skillId;

  const grows = claimant.members.some(({ load, leaving }) => load > 0 || !leaving);
  const hasKin = pools.some((pool) => isKin(pool) && pool.members.length > 0);
  const share = floor > 0 || !hasKin ? Infinity : Math.max(cap - Math.ceil(cap / (grows ? 4 : 8)), 1);
  // Another skill's only process takes nothing from a share while it is idle.
  const rivals = pools.flatMap((pool) =>
    pool.members.filter((member) => {
      if (isKin(pool)) return member.floor === 0;
      return !member.waitsOnNested && (pool.members.length > 1 || member.load > 0);
    }),
  );
  const rivalsAhead = ahead.filter(([other, claim]) => (grows || isKin(other)) && claim.floor === 0).length;
  const level = members.filter((member) => member.floor === floor);
  const levelAhead = ahead.filter(([, claim]) => claim.floor === floor && claim.heldBy !== 'share').length;
  const counted = processes - (members.length - working.length);
  const capAhead = ahead.filter(([, { heldBy }]) => heldBy === 'cap').length;
  return (
    over('share', rivals, rivals.length + rivalsAhead + 1 - share) ??
    over('floor', level, level.length + levelAhead + 1 - (floor === 0 ? 2 * cap : cap)) ??
    over('cap', working, counted + capAhead + 1 - cap)
  );
}
