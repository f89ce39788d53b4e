import { posix } from 'node:path';
import type { Skill } from '../../core/skill.js';
import { digestOf } from '../../store/digest.js';

/** What a skill's data is kept under: its id. The tools of one MCP server share their processes, and so their data. */
export function dataNameOf({ id, folder, manifest: { mcp } }: Pick<Skill, 'id' | 'folder' | 'manifest'>): string {
  if (!mcp) return id;
  const parts = [...posix.dirname(folder).split('/').slice(1), mcp.server.name];
  // No id has a dot.
  return ['mcp', ...parts.map(asName)].join('.');
}

/** Fit for a file's name and a command line. Two texts never give the same. */
function asName(text: string): string {
  if (/^[\w@/-]{1,60}$/.test(text)) return text.replaceAll('/', '+');
  return `${text.replace(/\W+/g, '-').slice(0, 40)}~${digestOf([text]).slice(0, 16)}`;
}
