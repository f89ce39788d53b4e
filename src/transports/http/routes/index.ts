import { ok } from '../reply.js';
import type { Route } from '../route.js';
import { ACCESS_ROUTES } from './access.js';
import { AGENT_ROUTES } from './agent.js';
import { APPROVAL_ROUTES } from './approvals.js';
import { CALL_ROUTES } from './calls.js';
import { CHAT_ROUTES } from './chat.js';
import { CONSOLE_ROUTES } from './console.js';
import { EVENT_ROUTES } from './events.js';
import { FILE_ROUTES } from './files.js';
import { HEALTH_ROUTES } from './health.js';
import { INSIGHT_ROUTES } from './insight.js';
import { MARKET_ROUTES } from './market.js';
import { MCP_ROUTES } from './mcp.js';
import { METRICS_ROUTES } from './metrics.js';
import { RELEASE_ROUTES } from './releases.js';
import { SEARCH_ROUTES } from './search.js';
import { SECRET_ROUTES } from './secrets.js';
import { SKILL_ROUTES } from './skills.js';

/** Every route. Paths are tried in this order, so the busiest come first. */
export const ROUTES: readonly Route[] = [
  ...MCP_ROUTES,
  ...SKILL_ROUTES,
  ...CALL_ROUTES,
  ...RELEASE_ROUTES,
  ...ACCESS_ROUTES,
  ...SECRET_ROUTES,
  ...FILE_ROUTES,
  ...SEARCH_ROUTES,
  ...AGENT_ROUTES,
  ...APPROVAL_ROUTES,
  ...EVENT_ROUTES,
  ...METRICS_ROUTES,
  ...INSIGHT_ROUTES,
  ...MARKET_ROUTES,
  ...CHAT_ROUTES,
  ...CONSOLE_ROUTES,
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
