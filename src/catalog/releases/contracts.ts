import type { Manifest } from '../../skill/manifest.js';
import type { Problem } from '../../skill/problem.js';
import type { Skill } from '../../skill/skill.js';
import { semver } from '../../skill/skill-ref.js';
import type { Database } from '../../store/database.js';

type Schemas = Pick<Manifest, 'input_schema' | 'output_schema'>;

/** The version of a skill that states none, and so promises nothing. */
const UNVERSIONED = '0.0.0';

/** Keeps each version's schemas, so that an edit in place can be compared with what callers knew. */
export async function rememberContracts(db: Database, skills: Skill[]): Promise<void> {
  const each = skills
    .filter(({ version }) => version !== UNVERSIONED)
    .map(({ id, version, manifest: { input_schema, output_schema } }) => [
      id,
      version,
      JSON.stringify({ input_schema, output_schema }),
    ]);
  if (each.length === 0) return;
  const sql = `INSERT INTO contracts (skill, version, schemas) VALUES (?, ?, ?)
    ON CONFLICT (skill, version) DO UPDATE SET schemas = excluded.schemas WHERE contracts.schemas <> excluded.schemas`;
  await db.write([{ sql, each }]);
}

/** Compares a skill with the version before it, if their numbers promise that callers keep working. */
export async function findBrokenPromises(db: Database, skill: Skill): Promise<Problem[]> {
  const { id, version, folder, manifest } = skill;
  const sql = 'SELECT version, schemas FROM contracts WHERE skill = ? AND version <> ?';
  const rows = await db.read<{ version: string; schemas: string }>(sql, [id, version]);
  const before = rows
    .filter((row) => semver().lt(row.version, version) && semver().major(row.version) === semver().major(version))
    .filter((row) => !semver().prerelease(row.version))
    .sort((a, b) => semver().compare(a.version, b.version))
    .at(-1);
  if (!before) return [];
  const { findBreakingChanges } = await import('../../skill/schema/breaking-changes.js');
  // Before 1.0.0, semver lets a minor version break.
  const allowed = !semver().satisfies(version, `^${before.version}`, { includePrerelease: true });
  return findBreakingChanges(JSON.parse(before.schemas) as Schemas, manifest).map((change) => ({
    severity: allowed ? 'warning' : 'error',
    file: `${folder}/skill.yaml`,
    message: `${version} makes a breaking change to ${before.version}: ${change}`,
    fix: `Undo it, or call this version ${semver().inc(before.version, 'major')}.`,
  }));
}
