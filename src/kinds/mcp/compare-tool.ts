import { quote } from '../../config/yaml/finding.js';
import type { Json } from '../../core/json.js';
import { MANIFEST } from '../../core/layout.js';
import type { Problem } from '../../core/problem.js';
import type { Skill } from '../../core/skill.js';
import type { ToolChange } from './comparisons.js';
import { digestOf, isTool } from './tool-digest.js';

/** Warns where a server's tool is no longer the one that was imported. `listed` may be the reason why there is no list. */
export function compareTool(skill: Skill, listed: Json[] | string): Problem[] {
  const warning = (message: string, fix: string): Problem[] => [
    { severity: 'warning', file: `${skill.folder}/${MANIFEST}`, message, fix },
  ];
  if (typeof listed === 'string')
    return warning(`The server's tools could not be compared. ${listed}`, 'Check again when it answers.');
  const name = quote(skill.manifest.mcp?.tool ?? '');
  const change = changeOf(skill, listed);
  if (change === 'removed')
    return warning(`The server no longer has the tool ${name}.`, 'Remove this folder, and import the server again.');
  if (!change) return [];
  return warning(
    `The server's description or schemas of ${name} differ from those that were imported, which stay in use.`,
    'Run its "skillyard import mcp" again with --dry-run to see the difference, and without it to accept it.',
  );
}

export function changeOf({ manifest: { mcp } }: Skill, listed: Json[]): ToolChange | undefined {
  const tool = listed.filter(isTool).find((each) => each.name === mcp?.tool);
  if (!tool) return 'removed';
  return mcp?.digest === undefined || mcp.digest === digestOf(tool) ? undefined : 'changed';
}
