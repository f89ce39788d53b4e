import { posix } from 'node:path';
import type { Skill } from '../../core/skill.js';

/** What a skill's data is kept under: its id. The tools of one MCP server share their processes, and so their data. */
export function dataNameOf({ id, folder, manifest: { mcp } }: Pick<Skill, 'id' | 'folder' | 'manifest'>): string {
  if (!mcp) return id;
  const parts = [...posix.dirname(folder).split('/').slice(1), mcp.server.name];
  // No id has a dot.
  return ['mcp', ...parts.map((part) => encodeURIComponent(part).replaceAll('.', '%2E'))].join('.');
}
