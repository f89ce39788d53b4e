import type { Route } from '../route.js';

export const SECRET_ROUTES: Route[] = [];
