import { messageOf } from '../core/errors.js';
import type { EvalCase } from './eval-cases.js';

/** How many results are judged. */
export const DEPTH = 5;
const MAX_FAILURES_IN_A_ROW = 3;

/** Gives the ids of skills for a request, the best or the first chosen first. */
export type Chooser = (query: string) => Promise<string[]>;

export interface Miss extends EvalCase {
  got: string[];
  error?: string;
}

export interface SearchScore {
  ndcg_at_5: number;
  recall_at_1: number;
  recall_at_5: number;
  /** The queries whose first result is not relevant. */
  misses: Miss[];
}

export interface AskScore {
  /** The share of queries for which the model's first call is to a relevant skill. */
  accuracy: number;
  misses: Miss[];
}

export async function scoreSearch(cases: readonly EvalCase[], search: Chooser): Promise<SearchScore> {
  let [ndcg, first, found] = [0, 0, 0];
  const misses: Miss[] = [];
  for (const { query, relevant } of cases) {
    const got = await search(query);
    const hits = got.map((id) => relevant.includes(id));
    ndcg += gain(hits) / gain(relevant.slice(0, DEPTH).map(() => true));
    found += hits.filter(Boolean).length / relevant.length;
    if (hits[0]) first += 1 / relevant.length;
    else misses.push({ query, relevant, got });
  }
  const { length } = cases;
  return { ndcg_at_5: ndcg / length, recall_at_1: first / length, recall_at_5: found / length, misses };
}

/** A failed request is a miss. A run of them means that the model is down, which is no score at all. */
export async function scoreAsk(cases: readonly EvalCase[], ask: Chooser): Promise<AskScore> {
  const misses: Miss[] = [];
  let failures = 0;
  for (const { query, relevant } of cases) {
    try {
      const got = await ask(query);
      failures = 0;
      if (!relevant.includes(got[0] ?? '')) misses.push({ query, relevant, got });
    } catch (error) {
      if (++failures === Math.min(MAX_FAILURES_IN_A_ROW, cases.length)) throw error;
      misses.push({ query, relevant, got: [], error: messageOf(error) });
    }
  }
  return { accuracy: 1 - misses.length / cases.length, misses };
}

function gain(hits: readonly boolean[]): number {
  return hits.reduce((sum, hit, rank) => sum + (hit ? 1 / Math.log2(rank + 2) : 0), 0);
}
