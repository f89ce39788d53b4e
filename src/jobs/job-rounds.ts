import type { Owner } from '../core/caller.js';

/** As many as one statement should name. */
const ROUND_CALLERS = 64;
const LEAST_REST_MS = 100;
/** A search for other callers that finds none scans the whole backlog, so it may take only this share of the time. */
const SEARCH_SHARE = 0.05;

interface Round {
  served: Set<Owner>;
  searchAt: number;
  /** The last search found somebody. */
  found: boolean;
}

/** While a skill has more async calls than room, their callers take turns. */
export class JobRounds {
  readonly #rounds = new Map<string, Round>();

  /** `claim` starts up to `most` calls, of other callers than `except`, and gives the caller of each. */
  async take(
    skillId: string,
    room: number,
    claim: (most: number, except: Owner[]) => Promise<Owner[]>,
  ): Promise<number> {
    const round = this.#rounds.get(skillId) ?? { served: new Set(), searchAt: 0, found: false };
    const start = performance.now();
    let taken: Owner[] = [];
    if (round.served.size > 0 && start >= round.searchAt) {
      if (round.served.size < ROUND_CALLERS) taken = await claim(room, [...round.served]);
      if (taken.length === 0) round.served.clear();
      if (taken.length === 0 && !round.found) {
        round.searchAt = start + Math.max((performance.now() - start) / SEARCH_SHARE, LEAST_REST_MS);
      }
      round.found = taken.length > 0;
    }
    if (taken.length < room) taken = taken.concat(await claim(room - taken.length, []));
    for (const owner of taken) round.served.add(owner);
    if (taken.length < room) this.#rounds.delete(skillId);
    else this.#rounds.set(skillId, round);
    return taken.length;
  }
}
