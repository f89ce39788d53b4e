import { RANGES } from '../telemetry/insight-shapes.js';
import { flag, integer, listOf, number, object, reference, text } from '../schema/builders.js';

const textOrNull = { type: ['string', 'null'] };
const numberOrNull = { type: ['number', 'null'] };

const scope = { enum: ['all', 'own'] };
const PARTIAL = { partial_since: text };
const FIGURES = { calls: integer, succeeded: integer, failed: integer, p50_ms: numberOrNull, p95_ms: numberOrNull };
const scored = object({ score: numberOrNull, ...FIGURES });
const top_errors = listOf(object({ code: text, message: text, count: integer, last_at: text, call_id: text }));
const SERIES = {
  scope,
  range: { enum: RANGES },
  step_ms: integer,
  totals: object(FIGURES),
  points: listOf(object({ at: text, per_minute: number, ...FIGURES })),
};

export const HEALTH = object({
  id: text,
  score: numberOrNull,
  reasons: listOf(text),
  window: { enum: ['recent', 'week'] },
  lost: object({ failures: integer, latency: integer, documentation: integer }),
  documentation_gaps: listOf(text),
  recent: scored,
  week: scored,
  unused: flag,
  last_call_at: textOrNull,
  top_errors,
  version: text,
  status: text,
  owner: textOrNull,
  group: textOrNull,
  latency_goal_ms: numberOrNull,
});

export const HEALTH_LIST = object({ scope, items: listOf(HEALTH) }, PARTIAL);

const versions = listOf(object({ version: text, calls: integer, failed: integer, share: number }));
export const STATS = object({ id: text, ...SERIES, versions, top_errors }, PARTIAL);

const heat_map = listOf(object({ id: text, calls: listOf(integer), failed: listOf(integer) }));
export const OVERVIEW = object({ ...SERIES, heat_map, failing_skills: integer, nested_calls: integer }, PARTIAL);

export const CALL_TREE = object({
  items: listOf({ allOf: [reference('Call'), object({ depth: integer, offset_ms: number })] }),
  duration_ms: number,
  truncated: flag,
});
