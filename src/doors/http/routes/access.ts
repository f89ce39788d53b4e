import type { Route } from '../route.js';

export const ACCESS_ROUTES: Route[] = [];
