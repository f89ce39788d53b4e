import { RANGES } from '../../../observe/insight-shapes.js';

const string = { type: 'string' };
const integer = { type: 'integer' };
const number = { type: 'number' };
const boolean = { type: 'boolean' };
const stringOrNull = { type: ['string', 'null'] };
const numberOrNull = { type: ['number', 'null'] };

const scope = { enum: ['all', 'own'] };
const PARTIAL = { partial_since: string };
const FIGURES = { calls: integer, succeeded: integer, failed: integer, p50_ms: numberOrNull, p95_ms: numberOrNull };
const scored = having({ score: numberOrNull, ...FIGURES });
const top_errors = listOf(having({ code: string, message: string, count: integer, last_at: string, call_id: string }));
const SERIES = {
  scope,
  range: { enum: RANGES },
  step_ms: integer,
  totals: having(FIGURES),
  points: listOf(having({ at: string, per_minute: number, ...FIGURES })),
};

export const HEALTH = having({
  id: string,
  score: numberOrNull,
  reasons: listOf(string),
  window: { enum: ['recent', 'week'] },
  lost: having({ failures: integer, latency: integer, documentation: integer }),
  documentation_gaps: listOf(string),
  recent: scored,
  week: scored,
  unused: boolean,
  last_call_at: stringOrNull,
  top_errors,
  version: string,
  status: string,
  owner: stringOrNull,
  group: stringOrNull,
  latency_goal_ms: numberOrNull,
});

export const HEALTH_LIST = having({ scope, items: listOf(HEALTH) }, PARTIAL);

const versions = listOf(having({ version: string, calls: integer, failed: integer, share: number }));
export const STATS = having({ id: string, ...SERIES, versions, top_errors }, PARTIAL);

const heat_map = listOf(having({ id: string, calls: listOf(integer), failed: listOf(integer) }));
export const OVERVIEW = having({ ...SERIES, heat_map, failing_skills: integer }, PARTIAL);

export const CALL_TREE = having({
  items: listOf({ allOf: [{ $ref: '#/components/schemas/Call' }, having({ depth: integer, offset_ms: number })] }),
  duration_ms: number,
  truncated: boolean,
});

function having(required: object, optional: object = {}): object {
  return { type: 'object', required: Object.keys(required), properties: { ...required, ...optional } };
}

function listOf(items: object): object {
  return { type: 'array', items };
}
