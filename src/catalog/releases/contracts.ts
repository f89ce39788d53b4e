import type { Manifest } from '../../core/manifest.js';
import type { Problem } from '../../core/problem.js';
import type { Skill } from '../../core/skill.js';
import { semver } from '../../core/skill-ref.js';
import type { Database } from '../../store/database.js';

type Schemas = Pick<Manifest, 'input_schema' | 'output_schema'>;

/** The version of a skill that states none, and so promises nothing. */
const UNVERSIONED = '0.0.0';

/** Keeps each version's schemas as they were first seen, so that an edit in place can be compared with what callers knew. */
export async function rememberContracts(db: Database, skills: Skill[]): Promise<void> {
  const each = skills
    .filter(({ version }) => version !== UNVERSIONED)
    .map(({ id, version, manifest: { input_schema, output_schema } }) => [
      id,
      version,
      JSON.stringify({ input_schema, output_schema }),
    ]);
  if (each.length === 0) return;
  const sql = 'INSERT INTO contracts (skill, version, schemas) VALUES (?, ?, ?) ON CONFLICT DO NOTHING';
  await db.write([{ sql, each }]);
}

/** Compares a skill with the earlier versions that, by semver, it must stay compatible with. */
export async function findBrokenPromises(db: Database, skill: Skill): Promise<Problem[]> {
  const { id, version, folder, manifest } = skill;
  const { input_schema, output_schema } = manifest;
  const schemas = JSON.stringify({ input_schema, output_schema });
  const sql = 'SELECT version, schemas FROM contracts WHERE skill = ?';
  const earlier = (await db.read<{ version: string; schemas: string }>(sql, [id]))
    .filter((row) => row.version !== version || row.schemas !== schemas)
    .filter((row) => semver().lte(row.version, version) && semver().major(row.version) === semver().major(version))
    .filter((row) => !semver().prerelease(row.version))
    .sort((a, b) => semver().compare(b.version, a.version));
  if (earlier.length === 0) return [];
  const { findBreakingChanges } = await import('../../schema/breaking-changes.js');
  const previous = earlier.find((row) => row.version !== version);
  const problems = new Map<string, Problem>();
  for (const row of previous ? new Set([previous, ...earlier]) : earlier) {
    // Before 1.0.0, semver lets a minor version break.
    const binding = row === previous && semver().satisfies(version, `^${row.version}`, { includePrerelease: true });
    const breach =
      row.version === version
        ? `An edit to ${version} is a breaking change`
        : `${version} makes a breaking change to ${row.version}`;
    for (const change of findBreakingChanges(JSON.parse(row.schemas) as Schemas, manifest)) {
      if (problems.has(change)) continue;
      const fix = `Undo it, or call this version ${semver().inc(row.version, 'major')}.`;
      problems.set(change, {
        severity: binding ? 'error' : 'warning',
        file: `${folder}/skill.yaml`,
        message: `${breach}: ${change}`,
        fix,
      });
    }
  }
  // A version that is still being written is warned once for each edit.
  await db.write([
    { sql: 'UPDATE contracts SET schemas = ? WHERE skill = ? AND version = ?', params: [schemas, id, version] },
  ]);
  return [...problems.values()];
}
