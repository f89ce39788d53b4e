import type { Route } from '../route.js';

export const FILE_ROUTES: Route[] = [];
