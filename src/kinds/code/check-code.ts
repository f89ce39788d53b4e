import type { KindContext } from '../../catalog/manifest/manifest-kind.js';
import { skillId } from '../../catalog/manifest/manifest-schema.js';
import { quote } from '../../config/yaml/finding.js';
import type { Manifest } from '../../core/manifest.js';
import { parseRef, semver } from '../../core/skill-ref.js';

export function checkCode({ dependencies }: Manifest, { findings }: KindContext): Partial<Manifest> {
  const checked = dependencies.flatMap((ref, at) => {
    const { id, range } = parseRef(ref);
    const known = skillId.safeParse(id).data;
    if (known && range === undefined) return [known];
    if (known && range?.trim() && semver().validRange(range)) return [`${known}@${range.trim()}`];
    findings.push({
      path: ['dependencies', at],
      message: known ? `${quote(range ?? '')} is not a version or a range.` : `${quote(ref)} is not a skill's id.`,
      fix: 'Write a skill as in geocode, geocode@1.2.0 or geocode@^1. npm packages belong in package.json.',
    });
    return [];
  });
  return { dependencies: [...new Set(checked)] };
}
