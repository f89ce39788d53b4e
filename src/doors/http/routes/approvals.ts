import type { Route } from '../route.js';

export const APPROVAL_ROUTES: Route[] = [];
