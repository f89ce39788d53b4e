import type { Json } from '../../../core/json.js';
import { choicesOf, listOf, typesOf } from '../../../schema/keywords.js';
import type { Shape } from '../../../schema/shape.js';

export const MAX_TEXT = 100_000;
export const MAX_ITEMS = 1000;
const MAX_VALUES = 2000;

const BY_FORMAT: Record<string, string> = {
  date: '2024-02-29',
  time: '09:30:00Z',
  'date-time': '2024-02-29T09:30:00Z',
  duration: 'P1D',
  email: 'user@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uri: 'https://example.com/a',
  url: 'https://example.com/a',
  uuid: '00000000-0000-4000-8000-000000000000',
  byte: 'YWJj',
};

/** A small value for this place. It may not be valid, since patterns and conditions are not solved. */
export function sampleOf(shape: Shape, budget = { values: MAX_VALUES }, depth = 0): Json {
  if (--budget.values < 0 || depth > 16) return null;
  const inner = (child: Shape): Json => sampleOf(child, budget, depth + 1);
  const [given] = shape.parts.flatMap((part) => [
    ...(part.default === undefined ? [] : [part.default]),
    ...listOf<Json>(part.examples),
    ...(choicesOf(part) ?? []),
  ]);
  if (given !== undefined) return given;
  const branch = shape.unions[0]?.branches[0];
  const [type = branch ? undefined : 'string'] = typesAt(shape);
  const { low, high } = rangeOf(shape);
  switch (type) {
    case undefined:
      return inner(branch as Shape);
    case 'object': {
      const needed = [shape, ...(branch ? [branch] : [])].flatMap((each) => [...each.required]);
      const placeOf = (key: string): Shape =>
        (shape.child(key).parts.length > 0 ? shape : (branch ?? shape)).child(key);
      return Object.fromEntries(needed.map((key) => [key, inner(placeOf(key))]));
    }
    case 'array':
      return Array.from({ length: Math.min(limitOf(shape, 'minItems') ?? 0, MAX_ITEMS) }, (_, at) =>
        inner(shape.child(at)),
      );
    case 'string': {
      const format = shape.parts.map((part) => part.format).find((name) => typeof name === 'string') ?? '';
      const length = Math.min(limitOf(shape, 'minLength') || 1, MAX_TEXT);
      return Object.hasOwn(BY_FORMAT, format) ? (BY_FORMAT[format] as string) : 'a'.repeat(length);
    }
    case 'boolean':
      return true;
    case 'null':
      return null;
    default:
      return Math.min(Math.max(1, low ?? 1), high ?? Infinity);
  }
}

export function typesAt(shape: Shape): string[] {
  const types = shape.parts.flatMap((part) => typesOf(part) ?? []);
  return types.length === 0 && shape.parts.some((part) => 'properties' in part) ? ['object'] : types;
}

/** The tightest value that any schema here gives a keyword such as `minLength`. */
export function limitOf({ parts }: Shape, keyword: string): number | undefined {
  const given = parts.map((part) => part[keyword]).filter((value) => typeof value === 'number');
  if (given.length === 0) return undefined;
  return /min/i.test(keyword) ? Math.max(...given) : Math.min(...given);
}

/** The least and greatest number here, or for an open bound one close to it. */
export function rangeOf(shape: Shape): { low: number | undefined; high: number | undefined } {
  const step = limitOf(shape, 'multipleOf') ?? (typesAt(shape).includes('integer') ? 1 : 0.001);
  const [above, below] = [limitOf(shape, 'exclusiveMinimum'), limitOf(shape, 'exclusiveMaximum')];
  return {
    low: above === undefined ? limitOf(shape, 'minimum') : above + step,
    high: below === undefined ? limitOf(shape, 'maximum') : below - step,
  };
}
