import { isObject } from '../../core/json.js';

export type Condition = 'import' | 'require';

/** `source` and `types` lead to TypeScript in many workspaces. */
const CONDITIONS = ['node', 'default', 'source', 'types'];

/** `@a/b/c` is the subpath `./c` of the package `@a/b`. */
export function splitSpecifier(specifier: string): { name: string; subpath: string } {
  const name = specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
  return { name, subpath: `.${specifier.slice(name.length)}` };
}

/** What the `exports` or `imports` of a package.json give for a key, best first. */
export function targetsOf(map: unknown, key: string, condition: Condition): string[] {
  const keyed = isObject(map) && Object.keys(map).some((one) => /^[.#]/.test(one)) ? map : { '.': map };
  const match = matchKey(keyed, key);
  const flatten = (value: unknown, conditions: string[]): string[] => {
    if (typeof value === 'string') return /\.d\.[cm]?ts$/.test(value) ? [] : [value];
    if (Array.isArray(value)) return value.flatMap((one) => flatten(one, conditions));
    return Object.entries(isObject(value) ? value : {}).flatMap(([name, one]) =>
      conditions.includes(name) ? flatten(one, conditions) : [],
    );
  };
  // Either format can be compiled, so the other condition is a last resort.
  const targets = [[condition], ['import', 'require']].flatMap((more) =>
    flatten(match?.value, [...CONDITIONS, ...more]),
  );
  return [...new Set(targets)].map((target) => target.replaceAll('*', () => match?.star ?? ''));
}

/** An exact key, or else the pattern with the longest start. Both package.json and tsconfig choose so. */
export function matchKey(map: Record<string, unknown>, key: string): { value: unknown; star: string } | undefined {
  if (Object.hasOwn(map, key)) return { value: map[key], star: '' };
  const patterns = Object.keys(map).sort((a, b) => b.indexOf('*') - a.indexOf('*') || b.length - a.length);
  for (const pattern of patterns) {
    const [start = '', end] = pattern.split('*');
    if (end === undefined || key.length < pattern.length - 1 || !key.startsWith(start) || !key.endsWith(end)) continue;
    return { value: map[pattern], star: key.slice(start.length, key.length - end.length) };
  }
  return undefined;
}
