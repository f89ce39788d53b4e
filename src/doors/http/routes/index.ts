import { ok } from '../reply.js';
import type { Route } from '../route.js';
import { CALL_ROUTES } from './calls.js';
import { HEALTH_ROUTES } from './health.js';
import { MCP_ROUTES } from './mcp.js';
import { RELEASE_ROUTES } from './releases.js';
import { SKILL_ROUTES } from './skills.js';

/** Every route. Paths are tried in this order, so the busiest come first. */
export const ROUTES: readonly Route[] = [
  ...MCP_ROUTES,
  ...SKILL_ROUTES,
  ...CALL_ROUTES,
  ...RELEASE_ROUTES,
  ...HEALTH_ROUTES,
  {
    method: 'GET',
    path: '/openapi.json',
    operation: 'describeApi',
    summary: 'Describe this API',
    answers: { 200: 'OpenApi' },
    handle: async () => ok((await import('../openapi.js')).describeApi(ROUTES)),
  },
];
