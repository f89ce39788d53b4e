import { OPERATIONS } from '../../../operations/table.js';
import { ok } from '../reply.js';
import type { Route } from '../route.js';
import { ACCESS_ROUTES } from './access.js';
import { AGENT_ROUTES } from './agent.js';
import { CHAT_ROUTES } from './chat.js';
import { CONSOLE_ROUTES } from './console.js';
import { FILE_ROUTES } from './files.js';
import { HEALTH_ROUTES } from './health.js';
import { MARKET_ROUTES } from './market.js';
import { MCP_ROUTES } from './mcp.js';
import { METRICS_ROUTES } from './metrics.js';
import { routeOf } from './operations.js';
import { SKILL_ROUTES } from './skills.js';

/** The operations, and the routes that need the request or the response itself. Paths are tried in this order, so the busiest come first. */
export const ROUTES: readonly Route[] = [
  ...MCP_ROUTES,
  ...SKILL_ROUTES,
  ...OPERATIONS.map(routeOf),
  ...ACCESS_ROUTES,
  ...FILE_ROUTES,
  ...AGENT_ROUTES,
  ...METRICS_ROUTES,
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
