import { operationsOn } from '../../core/operation.js';
import { flag, listOf, number, object, text, texts } from '../../schema/builders.js';
import type { Market } from './market.js';

const operation = operationsOn<{ readonly market: Market }>();
const who = { identified: 'use the marketplace' };

const TABLE = object(
  { ...texts('skill version text'), has_comments: flag, other_files: listOf(text) },
  { manifest: { type: 'object' }, ...texts('purpose owner'), latency_goal_ms: number },
);
const PROBLEM = object(
  { ...texts('severity message'), path: listOf({ type: ['string', 'integer'] }) },
  { line: number, fix: text },
);

export const TABLE_OPERATIONS = [
  operation({
    name: 'showSkillTable',
    summary: "Show a rules skill's manifest as it was written, under the next free version",
    who,
    route: 'GET /v1/market/tables/{ref}',
    answer: TABLE,
    run: async ({ market }, caller, { ref }) => (await market.tables()).ofSkill(caller, ref),
  }),
  operation({
    name: 'showSubmittedTable',
    summary: 'Show a submitted rule table as it was written, under the next free version',
    who,
    route: 'GET /v1/market/submissions/{id}/table',
    answer: TABLE,
    run: async ({ market }, caller, { id }) => (await market.tables()).ofSubmission(caller, id),
  }),
  operation({
    name: 'checkTable',
    summary: 'Check a rules skill without submitting it',
    who,
    input: { manifest: { required: true, description: 'It is the skill.yaml, as an object or as text.' } },
    route: 'POST /v1/market/checks',
    answer: object({ problems: listOf(PROBLEM) }, { out_of_reach: object({ groups: listOf(text) }) }),
    run: async ({ market }, caller, { manifest }) => (await market.tables()).check(caller, manifest),
  }),
] as const;
