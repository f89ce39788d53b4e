import { storedStanding, type VerdictColumns } from '../../core/verdict.js';
import { foldMessage } from './cause.js';

/** The columns of a finished call that are counted. */
export interface Outcome extends VerdictColumns {
  id: string;
  skill: string;
  started_at: number;
  version: string | null;
  duration_ms: number | null;
  replayed: number;
  /** A text for a call that a skill made. Outcomes that were counted before the column was there lack it. */
  step?: string | null;
}

export const OUTCOME =
  'id, skill, started_at, version, duration_ms, error_code, error_message, degraded, replayed, verdict, cause_code, cause_fault, step';

/** What some calls came to. It is plain JSON, and two of them add up. */
export interface Rollup {
  calls: number;
  succeeded: number;
  failed: number;
  lastAt: number;
  /** Calls by the bin of their duration, in ascending order. */
  bins: [bin: number, count: number][];
  /** Keyed by `@VERSION`. */
  versions: Record<string, [calls: number, failed: number]>;
  /** Keyed by `CODE MESSAGE`. */
  causes: Record<string, Cause>;
  /** In a rollup of all skills: failures, keyed by `@SKILL`. It spares the overview reading each skill's own. */
  failing?: Record<string, number>;
  /** In a rollup of all skills: the calls that skills made, which its other figures leave out. */
  nested?: number;
}

type Cause = [count: number, lastAt: number, callId: string];

const BIN_RATIO = 1.1;
const SHORTEST_MS = 0.001;
const MAX_CAUSES = 12;

export function emptyRollup(): Rollup {
  return { calls: 0, succeeded: 0, failed: 0, lastAt: 0, bins: [], versions: {}, causes: {} };
}

export function rollupIn<Key>(rollups: Map<Key, Rollup>, key: Key): Rollup {
  let rollup = rollups.get(key);
  if (!rollup) rollups.set(key, (rollup = emptyRollup()));
  return rollup;
}

/** A weight of -1 takes back a call that was counted before. */
export function countCall(rollup: Rollup, call: Outcome, weight: 1 | -1 = 1): void {
  const standing = call.replayed ? undefined : storedStanding(call);
  const failed = standing === 'failed' ? weight : 0;
  rollup.calls += weight;
  rollup.lastAt = Math.max(rollup.lastAt, call.started_at);
  if (call.version) addVersion(rollup, `@${call.version}`, weight, failed);
  if (!standing) return;
  rollup[standing] += weight;
  // Quick failures would flatter the latency.
  if (!failed || call.error_code === 'TIMEOUT') {
    const bin = Math.floor(Math.log(Math.max(1, (call.duration_ms ?? 0) / SHORTEST_MS)) / Math.log(BIN_RATIO));
    addToBin(rollup, bin, weight);
  }
  if (!failed) return;
  const words = [call.cause_code, foldMessage(call.error_message ?? '')].filter(Boolean).join(': ');
  const key = `${call.error_code ?? 'FALLBACK'} ${words}`;
  addCause(rollup, key, [weight, call.started_at, call.id]);
}

/** Adds one skill's rollup to that of all skills, which has neither versions nor causes. */
export function addToTotal(total: Rollup, skill: string, part: Rollup, nested: boolean): void {
  if (nested) total.nested = (total.nested ?? 0) + part.calls;
  else addFigures(total, part);
  addFailing(total, `@${skill}`, part.failed);
}

export function addRollup(sum: Rollup, part: Rollup): void {
  addFigures(sum, part);
  for (const [version, [calls, failed]] of Object.entries(part.versions)) addVersion(sum, version, calls, failed);
  for (const [key, cause] of Object.entries(part.causes)) addCause(sum, key, cause);
  for (const [key, failed] of Object.entries(part.failing ?? {})) addFailing(sum, key, failed);
  if (part.nested) sum.nested = (sum.nested ?? 0) + part.nested;
}

/** Bounds a rollup for storage: the rarest causes, and any taken back from among those, are kept by their code alone. */
export function trimCauses(rollup: Rollup): void {
  const named = Object.entries(rollup.causes).filter(([key]) => !key.endsWith(' '));
  for (const [place, [key, cause]] of named.sort(([, a], [, b]) => b[0] - a[0]).entries()) {
    if (place < MAX_CAUSES && cause[0] > 0) continue;
    delete rollup.causes[key];
    addCause(rollup, key.slice(0, key.indexOf(' ') + 1), cause);
  }
}

export function timedCalls({ bins }: Rollup): number {
  return bins.reduce((sum, [, count]) => sum + count, 0);
}

/** The bounds on the duration of the `rank`th quickest call, counted from 1. */
export function durationAt({ bins }: Rollup, rank: number): { least: number; likely: number } | undefined {
  let seen = 0;
  for (const [bin, count] of bins) {
    seen += count;
    if (count <= 0 || seen < rank) continue;
    const least = SHORTEST_MS * BIN_RATIO ** bin;
    return { least, likely: least * Math.sqrt(BIN_RATIO) };
  }
  return undefined;
}

function addToBin({ bins }: Rollup, bin: number, count: number): void {
  let [low, high] = [0, bins.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((bins[middle]?.[0] as number) < bin) low = middle + 1;
    else high = middle;
  }
  const found = bins[low];
  if (found?.[0] === bin) found[1] += count;
  else bins.splice(low, 0, [bin, count]);
}

function addVersion({ versions }: Rollup, version: string, calls: number, failed: number): void {
  const counts = (versions[version] ??= [0, 0]);
  counts[0] += calls;
  counts[1] += failed;
}

function addCause({ causes }: Rollup, key: string, [count, lastAt, callId]: Cause): void {
  const [before, beforeAt, beforeId] = causes[key] ?? [0, 0, ''];
  if (before + count === 0) delete causes[key];
  else causes[key] = lastAt >= beforeAt ? [before + count, lastAt, callId] : [before + count, beforeAt, beforeId];
}

function addFailing(total: Rollup, key: string, failed: number): void {
  if (failed === 0) return;
  total.failing ??= {};
  total.failing[key] = (total.failing[key] ?? 0) + failed;
}

function addFigures(sum: Rollup, part: Rollup): void {
  sum.calls += part.calls;
  sum.succeeded += part.succeeded;
  sum.failed += part.failed;
  sum.lastAt = Math.max(sum.lastAt, part.lastAt);
  for (const [bin, count] of part.bins) addToBin(sum, bin, count);
}
