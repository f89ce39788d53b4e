import type { Finding } from '../../config/yaml/finding.js';

/** Warns about each of `keys` that a manifest has but that has no effect for `kind`. */
export function idleKeys(keys: string[], written: object, kind: string): Finding[] {
  return keys
    .filter((key) => key in written)
    .map((key) => ({
      severity: 'warning',
      path: [key],
      message: `"${key}" does nothing in a skill with "${kind}".`,
      fix: 'Remove it.',
    }));
}
