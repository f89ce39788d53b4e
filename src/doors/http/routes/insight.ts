import type { Route } from '../route.js';

export const INSIGHT_ROUTES: Route[] = [];
