import type { Skill } from '../../core/skill.js';
import type { Database } from '../../store/database.js';

export type ToolChange = 'changed' | 'removed';

/** What the last comparison of a tool with its server found. */
export interface Comparison {
  skill: string;
  /** The digest in the manifest at that time. A new import makes the row count no more. */
  digest: string;
  difference: ToolChange | null;
  compared_at: number;
}

export async function saveComparison(db: Database, skill: Skill, change: ToolChange | undefined): Promise<void> {
  const sql = `INSERT INTO tool_comparisons (skill, digest, difference, compared_at) VALUES (?, ?, ?, ?)
    ON CONFLICT (skill, digest) DO UPDATE SET difference = excluded.difference, compared_at = excluded.compared_at`;
  await db.write([{ sql, params: [skill.id, importedDigest(skill), change ?? null, Date.now()] }]);
}

export async function readComparisons(db: Database, tools: Skill[]): Promise<Comparison[]> {
  const digests = new Map(tools.map((tool) => [tool.id, importedDigest(tool)]));
  const sql = `SELECT * FROM tool_comparisons WHERE skill IN (${tools.map(() => '?').join()}) ORDER BY skill`;
  const rows = await db.read<Comparison>(sql, [...digests.keys()]);
  return rows.filter(({ skill, digest }) => digests.get(skill) === digest);
}

/** A manifest that was written by hand has no digest. */
function importedDigest({ manifest: { mcp } }: Skill): string {
  return mcp?.digest ?? mcp?.tool ?? '';
}
