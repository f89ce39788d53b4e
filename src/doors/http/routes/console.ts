import type { Route } from '../route.js';

export const CONSOLE_ROUTES: Route[] = [];
