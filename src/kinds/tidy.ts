import type { Catalog } from '../catalog/catalog.js';
import { HOUR_MS } from '../core/durations.js';
import type { RunnerContext } from './kind.js';
import { KINDS } from './kinds.js';

/** Keeps the work out of start-up. */
const FIRST_MS = 2000;

/** Lets each kind remove what has expired, whether or not its skills are called. Gives the function that stops it. */
export function keepTidying(catalog: Pick<Catalog, 'entries'>, context: Pick<RunnerContext, 'folders'>): () => void {
  const tidy = (): void => {
    const skills = catalog.entries().flatMap(({ skill }) => skill ?? []);
    for (const kind of KINDS) {
      const own = skills.filter((skill) => skill.kind === kind.name);
      // What fails is tried again in an hour.
      if (own.length > 0) kind.tidy?.(own, context).catch(() => {});
    }
  };
  const timers = [setTimeout(tidy, FIRST_MS).unref(), setInterval(tidy, HOUR_MS).unref()];
  return () => timers.forEach((timer) => clearTimeout(timer));
}
