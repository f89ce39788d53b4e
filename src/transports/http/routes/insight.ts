import { RANGES, type Range } from '../../../telemetry/insight-shapes.js';
import { ok } from '../reply.js';
import type { Fields, Route } from '../route.js';
import { CALL_TREE, HEALTH, HEALTH_LIST, OVERVIEW, STATS } from '../../../operations/insight-schemas.js';

const RANGE: Fields = { range: { type: 'string', enum: RANGES, description: 'How far back. 24h unless given.' } };

export const INSIGHT_ROUTES: Route[] = [
  {
    method: 'GET',
    path: '/v1/health',
    operation: 'listHealth',
    summary: 'Score every skill, worst first',
    answers: { 200: HEALTH_LIST },
    handle: async ({ runtime, caller }) => ok(await runtime.insight.health(caller)),
  },
  {
    method: 'GET',
    path: '/v1/skills/{id}/health',
    operation: 'showSkillHealth',
    summary: 'Score one skill',
    answers: { 200: HEALTH },
    handle: async ({ runtime, caller, subject }) => ok(await runtime.insight.healthOf(caller, subject)),
  },
  {
    method: 'GET',
    path: '/v1/skills/{id}/stats',
    operation: 'showSkillStats',
    summary: "Show a skill's calls over time, by version and by error",
    query: RANGE,
    answers: { 200: STATS },
    handle: async ({ runtime, caller, subject, query }) =>
      ok(await runtime.insight.stats(caller, subject, query.range as Range | undefined)),
  },
  {
    method: 'GET',
    path: '/v1/overview',
    operation: 'showOverview',
    summary: 'Show all calls over time, and which skills failed when',
    query: RANGE,
    answers: { 200: OVERVIEW },
    handle: async ({ runtime, caller, query }) =>
      ok(await runtime.insight.overview(caller, query.range as Range | undefined)),
  },
  {
    method: 'GET',
    path: '/v1/calls/{call_id}/tree',
    operation: 'showCallTree',
    summary: 'Show a call and those that it made, for a waterfall',
    answers: { 200: CALL_TREE },
    handle: async ({ runtime, caller, subject }) => ok(await runtime.insight.tree(caller, subject)),
  },
];
