import { RANGES } from '../telemetry/insight-shapes.js';
import { CALL_TREE, HEALTH, HEALTH_LIST, OVERVIEW, STATS } from './insight-schemas.js';
import { operation } from './operation.js';

const RANGE = { range: { type: 'string', enum: RANGES, description: 'How far back. 24h unless given.' } } as const;

export const INSIGHT_OPERATIONS = [
  operation({
    name: 'listHealth',
    summary: 'Score every skill, worst first',
    who: { identified: 'see health' },
    route: 'GET /v1/health',
    answer: HEALTH_LIST,
    method: 'health.list',
    run: ({ insight }, caller) => insight.health(caller),
  }),
  operation({
    name: 'showSkillHealth',
    summary: 'Score one skill',
    who: { identified: "see a skill's figures" },
    route: 'GET /v1/skills/{id}/health',
    answer: HEALTH,
    method: 'health.get',
    run: ({ insight }, caller, { id }) => insight.healthOf(caller, id),
  }),
  operation({
    name: 'showSkillStats',
    summary: "Show a skill's calls over time, by version and by error",
    who: { identified: "see a skill's figures" },
    input: RANGE,
    route: 'GET /v1/skills/{id}/stats',
    answer: STATS,
    run: ({ insight }, caller, { id, range }) => insight.stats(caller, id, range),
  }),
  operation({
    name: 'showOverview',
    summary: 'Show all calls over time, and which skills failed when',
    who: { identified: 'see the overview' },
    input: RANGE,
    route: 'GET /v1/overview',
    answer: OVERVIEW,
    run: ({ insight }, caller, { range }) => insight.overview(caller, range),
  }),
  operation({
    name: 'showCallTree',
    summary: 'Show a call and those that it made, for a waterfall',
    who: { identified: 'look up a call' },
    route: 'GET /v1/calls/{call_id}/tree',
    answer: CALL_TREE,
    run: ({ insight }, caller, { call_id }) => insight.tree(caller, call_id),
  }),
] as const;
