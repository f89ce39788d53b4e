import type { Route } from '../route.js';

export const EVENT_ROUTES: Route[] = [];
