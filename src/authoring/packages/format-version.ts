import { SkillError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { VERSION } from '../../core/version.js';

/** Comes before all other checks, since a newer format may change anything but its `format` key. */
export function refuseNewerFormat(what: string, written: unknown, known: number): void {
  const format = isObject(written) ? written.format : undefined;
  if (typeof format !== 'number' || format <= known) return;
  throw new SkillError(
    'INVALID_INPUT',
    `${what} has format ${format}, and Skillyard ${VERSION} reads only up to format ${known}. Upgrade Skillyard: npm install skillyard@latest`,
  );
}
