import { TAGS, tagsOf } from '../fields.js';
import { ok } from '../reply.js';
import type { Route } from '../route.js';
import { flag, listOf, number, object, text } from '../../../schema/builders.js';

const HIT = object({
  id: text,
  score: number,
  description: text,
  version: text,
  tags: listOf(text),
  side_effect: flag,
});

export const SEARCH_ROUTES: Route[] = [
  {
    method: 'GET',
    path: '/v1/search',
    operation: 'searchSkills',
    summary: 'Find the skills that suit a request, best first',
    query: {
      q: { type: 'string', required: true, description: 'What is to be done, in plain words.' },
      limit: { type: 'integer', description: 'How many skills at most: 1 to 100, and 10 unless given.' },
      tags: TAGS,
      group: { type: 'string', description: 'Keeps the skills of this group.' },
    },
    answers: { 200: object({ items: listOf(HIT) }) },
    async handle({ runtime, caller, query }) {
      const { q, limit, group } = query as { q: string; limit?: number; group?: string };
      return ok({ items: await runtime.search.find(caller, q, { limit, group, tags: tagsOf(query) }) });
    },
  },
];
