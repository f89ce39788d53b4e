import type { Releases } from '../../catalog/releases/releases.js';
import type { SkillResolver } from '../../catalog/skill-resolver.js';
import type { Caller } from '../../core/caller.js';
import type { SkillListing } from '../../core/listing.js';
import type { Manifest } from '../../core/manifest.js';
import type { SkillHealth } from '../insight-shapes.js';
import { figuresOf, sumOf, topErrorsOf } from '../rollups/figures.js';
import type { RollupSource } from '../rollups/sources.js';
import { windowOf } from '../rollups/resolutions.js';
import { emptyRollup, type Rollup } from '../rollups/rollup.js';
import { gapsOf, judge, reasonsFor } from './score.js';

/** With fewer calls than this, the last hour says too little. */
const ENOUGH_RECENT_CALLS = 10;

export interface Subject {
  listing: SkillListing;
  manifest: Manifest | undefined;
}

/** Each skill that the caller may see, by its current version, or else the newest that the caller may call. */
export function subjectsOf(resolver: SkillResolver, caller: Caller): Map<string, Subject> {
  const subjects = new Map<string, Subject>();
  for (const listing of resolver.list(caller)) {
    const { id, version, current } = listing;
    if (subjects.get(id)?.listing.current) continue;
    subjects.set(id, { listing, manifest: resolver.find(caller, current ? id : `${id}@${version}`)?.manifest });
  }
  return subjects;
}

/** Worst first, then those without a score. */
export async function healthOfAll(source: RollupSource, subjects: Map<string, Subject>): Promise<SkillHealth[]> {
  const [recent, week] = await bothWindows(source);
  return [...subjects]
    .map(([id, subject]) => healthOf(subject, recent.get(id) ?? emptyRollup(), week.get(id) ?? emptyRollup()))
    .sort((a, b) => (a.score ?? 101) - (b.score ?? 101));
}

export async function healthOfOne(source: RollupSource, subject: Subject): Promise<SkillHealth> {
  const now = Date.now();
  const recent = await source.byStep(windowOf('1h', now), subject.listing.id);
  const week = await source.byStep(windowOf('7d', now), subject.listing.id);
  return healthOf(subject, sumOf(recent), sumOf(week));
}

/** Only the scores, of the skills that were called: it costs nothing for the rest, however many. */
export async function scoresOf(source: RollupSource, releases: Releases): Promise<Map<string, number | null>> {
  const [recent, week] = await bothWindows(source);
  return new Map(
    [...week].map(([id, ofWeek]) => {
      const ofHour = recent.get(id);
      const rollup = ofHour && saysEnough(ofHour) ? ofHour : ofWeek;
      return [id, judge(rollup, releases.get(id)?.current.skill?.manifest).score];
    }),
  );
}

function bothWindows(source: RollupSource): Promise<[recent: Map<string, Rollup>, week: Map<string, Rollup>]> {
  const now = Date.now();
  return Promise.all([source.bySkill(windowOf('1h', now)), source.bySkill(windowOf('7d', now))]);
}

function saysEnough({ succeeded, failed }: Rollup): boolean {
  return succeeded + failed >= ENOUGH_RECENT_CALLS;
}

function healthOf({ listing, manifest }: Subject, recent: Rollup, week: Rollup): SkillHealth {
  const [byRecent, byWeek] = [judge(recent, manifest), judge(week, manifest)];
  const isRecent = saysEnough(recent);
  const { score, lost } = isRecent ? byRecent : byWeek;
  return {
    id: listing.id,
    score,
    reasons: [
      ...(isRecent ? reasonsFor(recent, manifest, 'the last hour') : reasonsFor(week, manifest, 'the last 7 days')),
      ...(listing.status === 'broken' ? ['It does not load now. "skillyard check" says why.'] : []),
    ],
    window: isRecent ? 'recent' : 'week',
    lost,
    documentation_gaps: gapsOf(manifest),
    recent: { score: byRecent.score, ...figuresOf(recent) },
    week: { score: byWeek.score, ...figuresOf(week) },
    unused: week.calls === 0,
    last_call_at: week.calls > 0 ? new Date(week.lastAt).toISOString() : null,
    top_errors: topErrorsOf(week),
    version: listing.version,
    status: listing.status,
    owner: manifest?.owner ?? null,
    group: manifest?.group ?? null,
    latency_goal_ms: manifest?.latency_goal_ms ?? null,
  };
}
