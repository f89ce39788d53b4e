import type { Route } from '../route.js';

export const AGENT_ROUTES: Route[] = [];
