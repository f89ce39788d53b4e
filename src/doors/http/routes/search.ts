import { TAGS, tagsOf } from '../fields.js';
import { ok } from '../reply.js';
import type { Route } from '../route.js';

const HIT = {
  type: 'object',
  required: ['id', 'score', 'description', 'version', 'tags', 'side_effect'],
  properties: {
    id: { type: 'string' },
    score: { type: 'number' },
    description: { type: 'string' },
    version: { type: 'string' },
    tags: { type: 'array', items: { type: 'string' } },
    side_effect: { type: 'boolean' },
  },
};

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
    answers: { 200: { type: 'object', required: ['items'], properties: { items: { type: 'array', items: HIT } } } },
    async handle({ runtime, caller, query }) {
      const { q, limit, group } = query as { q: string; limit?: number; group?: string };
      return ok({ items: await runtime.search.find(caller, q, { limit, group, tags: tagsOf(query) }) });
    },
  },
];
