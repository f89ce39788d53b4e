import { isObject } from '../../core/json.js';
import type { Manifest } from '../../core/manifest.js';
import type { DocumentationGap, SkillHealth } from '../insight-shapes.js';
import { figuresOf } from '../rollups/figures.js';
import { durationAt, type Rollup, timedCalls } from '../rollups/rollup.js';

const COLD_START_MS = 1000;
const LEAST_LATENCY_FACTOR = 0.5;
const SHORT_DESCRIPTION_BYTES = 20;

const GAPS: Record<DocumentationGap, { cost: number; advice: string }> = {
  description: { cost: 0.03, advice: 'a fuller description' },
  examples: { cost: 0.03, advice: 'examples' },
  input_descriptions: { cost: 0.02, advice: 'a description of each input field' },
  output_schema: { cost: 0.02, advice: 'an output_schema' },
};

export type Judgement = Pick<SkillHealth, 'score' | 'lost'>;

/** The factors multiply, so that good documentation cannot make up for failures. A broken skill has no manifest. */
export function judge(rollup: Rollup, manifest: Manifest | undefined): Judgement {
  const judged = rollup.succeeded + rollup.failed;
  if (judged === 0) return { score: null, lost: { failures: 0, latency: 0, documentation: 0 } };
  const bySuccess = 100 * (rollup.succeeded / judged) ** 3;
  const byLatency = bySuccess * latencyFactor(rollup, manifest?.latency_goal_ms ?? Infinity);
  const score = Math.round(byLatency * gapsOf(manifest).reduce((factor, gap) => factor - GAPS[gap].cost, 1));
  const lost = {
    failures: 100 - Math.round(bySuccess),
    latency: Math.round(bySuccess) - Math.round(byLatency),
    documentation: Math.round(byLatency) - score,
  };
  return { score, lost };
}

export function gapsOf(manifest: Manifest | undefined): DocumentationGap[] {
  if (!manifest) return [];
  const { properties } = manifest.input_schema;
  const fields = isObject(properties) ? Object.values(properties) : [];
  const lacks: Record<DocumentationGap, boolean> = {
    // In bytes, since a Chinese character says more than a letter.
    description: Buffer.byteLength(manifest.description) < SHORT_DESCRIPTION_BYTES,
    examples: manifest.examples.length === 0,
    input_descriptions: fields.some((field) => isObject(field) && !field.description && !field.$ref),
    output_schema: manifest.output_schema === undefined,
  };
  return (Object.keys(GAPS) as DocumentationGap[]).filter((gap) => lacks[gap]);
}

/** `period` ends a sentence, as in "the last hour". */
export function reasonsFor(rollup: Rollup, manifest: Manifest | undefined, period: string): string[] {
  const { calls, succeeded, failed, p95_ms } = figuresOf(rollup);
  const { score, lost } = judge(rollup, manifest);
  if (calls === 0) return [`Unused: no calls in ${period}.`];
  if (score === null) return [`No call in ${period} counts: each was a caller's mistake, a refusal or a replay.`];
  const cost = (points: number): string => (points > 0 ? ` (-${points})` : '');
  const judged = `${succeeded + failed} ${succeeded + failed === 1 ? 'call' : 'calls'}`;
  const reasons = [`${failed || 'None'} of ${judged} failed in ${period}${cost(lost.failures)}.`];
  if (manifest && p95_ms !== null)
    reasons.push(`P95 latency is ${p95_ms} ms, against a goal of ${manifest.latency_goal_ms} ms${cost(lost.latency)}.`);
  const advice = gapsOf(manifest).map((gap) => GAPS[gap].advice);
  if (advice.length > 0) reasons.push(`Its documentation lacks ${advice.join(', ')}${cost(lost.documentation)}.`);
  return reasons;
}

/** Among few calls, the P95 is the one that waited for a process to start, so that call is ignored. */
function latencyFactor(rollup: Rollup, goalMs: number): number {
  const timed = timedCalls(rollup);
  const rank = Math.min(Math.ceil(timed * 0.95), timed - 1);
  const judgedMs = (durationAt(rollup, rank)?.least ?? 0) - (timed === 1 ? COLD_START_MS : 0);
  return judgedMs <= goalMs ? 1 : Math.max(LEAST_LATENCY_FACTOR, (goalMs / judgedMs) ** 0.8);
}
