import { SkillError } from '../../core/errors.js';
import type { Route } from './route.js';

export interface Match {
  /** Every route with this path, one for each method. */
  routes: Route[];
  /** The `{name}` segment, still encoded. */
  subject: string;
}

export type Router = (path: string) => Match | undefined;

export function createRouter(table: readonly Route[]): Router {
  const paths = [...new Set(table.map(({ path }) => path))].map((path) => ({
    pattern: new RegExp(`^${path.replaceAll('.', '\\.').replace(/\{\w+\}/, '([^/]+)')}/?$`),
    routes: table.filter((route) => route.path === path),
  }));
  return (path) => {
    for (const { pattern, routes } of paths) {
      const found = pattern.exec(path);
      if (found) return { routes, subject: found[1] ?? '' };
    }
    return undefined;
  };
}

export function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new SkillError('INVALID_INPUT', 'The path has a broken percent escape. Write a "%" as %25.');
  }
}
