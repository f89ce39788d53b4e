import { type Finding, isError, problemIn } from '../../config/yaml/finding.js';
import { messageOf } from '../../core/errors.js';
import type { Manifest } from '../../core/manifest.js';
import { parseRef } from '../../core/skill-ref.js';
import type { Entry } from '../catalog-entry.js';
import type { CheckSteps } from '../manifest/manifest-kind.js';
import { lineAt } from '../manifest/places.js';
import type { Dependencies } from './dependencies.js';

/** Renews and checks each skill with steps for which something that they may reach has changed. */
export function deriveFromSteps(
  entries: readonly Entry[],
  dependencies: Dependencies,
  hasEffects: (entry: Entry) => boolean,
): void {
  const renewed = entries.flatMap((entry) => {
    const { written, checkSteps } = entry;
    if (!written || !checkSteps) return [];
    const { manifest, stated } = written;
    const inherits = written.traits.inheritsEffects && !stated.includes('side_effect');
    const side_effect = inherits ? hasEffects(entry) : manifest.side_effect;
    const reached = manifest.dependencies.map((ref) =>
      dependencies.reachedBy(ref).map((other) => [other.read.digest, other.read.snapshot, hasEffects(other)]),
    );
    const basis = JSON.stringify([side_effect, reached]);
    if (entry.derived?.basis === basis) return [];
    entry.derived = { basis, skill: { ...written, manifest: { ...manifest, side_effect } }, problems: [] };
    return [{ entry, derived: entry.derived, checkSteps }];
  });
  // Only now does every workflow that is another's step have its effects.
  for (const { entry, derived, checkSteps } of renewed) {
    const findings = checkVersions(derived.skill.manifest, dependencies, checkSteps);
    derived.problems = findings.map((found) => problemIn(entry.file, found, lineAt(entry.read.places, found.path)));
  }
}

/**
 * A range means its newest version. A bare id means whichever the operator has made current, so the workflow loads if
 * it fits one of them, and the others get warnings: a version that is only added must not take a workflow down.
 */
function checkVersions(manifest: Manifest, dependencies: Dependencies, checkSteps: CheckSteps): Finding[] {
  const versionsOf = (ref: string): Manifest[] => dependencies.reachedBy(ref).flatMap((entry) => entry.manifest ?? []);
  const chosen = new Map(manifest.dependencies.map((ref) => [ref, versionsOf(ref).at(-1)]));
  const check = (ref?: string, version?: Manifest): Finding[] => {
    try {
      return checkSteps(manifest, (asked) => (asked === ref ? version : chosen.get(asked)));
    } catch (error) {
      return [{ path: [], message: `The steps cannot be checked: ${messageOf(error)}.` }];
    }
  };
  const open = manifest.dependencies.filter((ref) => parseRef(ref).range === undefined && versionsOf(ref).length > 1);
  let findings = check();
  for (const ref of open) {
    for (const version of findings.some(isError) ? versionsOf(ref) : []) {
      const found = check(ref, version);
      if (found.filter(isError).length >= findings.filter(isError).length) continue;
      findings = found;
      chosen.set(ref, version);
    }
  }
  if (findings.some(isError)) return findings;
  const warnings = open.flatMap((ref) =>
    versionsOf(ref).flatMap((version) =>
      (version === chosen.get(ref) ? [] : check(ref, version).filter(isError)).map(
        ({ path, message }): Finding => ({
          severity: 'warning',
          path,
          message: `Whenever ${ref}@${version.version} is current, this fails: ${message}`,
          fix: `Write ${ref}@${chosen.get(ref)?.version} in the step, or make it fit both versions.`,
        }),
      ),
    ),
  );
  return [...findings, ...warnings];
}
