import type { Route } from '../route.js';

export const MARKET_ROUTES: Route[] = [];
