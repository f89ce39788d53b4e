import type { Finding } from '../config/yaml/finding.js';
import type { Manifest } from '../core/manifest.js';
import type { Skill } from '../core/skill.js';

/** Joins the folders that a manifest asks for with the operator's paths. A finding stands for those without one. */
export function grantFolders(
  { id, filesystem }: Manifest,
  paths: Record<string, string> = {},
): { folders: Skill['folders']; findings: Finding[] } {
  const asked = Object.entries(filesystem.folders ?? {});
  const given = new Map(Object.entries(paths));
  const granted = asked.flatMap(([name, access]) => {
    const path = given.get(name);
    return path === undefined ? [] : [[name, { path, access }] as const];
  });
  const folders = granted.length > 0 ? Object.fromEntries(granted) : undefined;
  const missing = asked.filter(([name]) => !given.has(name));
  if (missing.length === 0) return { folders, findings: [] };
  const wishes = missing.map(([name, access]) => `to ${access} the folder "${name}"`).join(' and ');
  const line = `skills: { ${id}: { folders: { ${missing.map(([name]) => `${name}: PATH`).join(', ')} } } }`;
  const message = `"${id}" asks ${wishes}, and has no path for it.`;
  return { folders, findings: [{ path: ['skills', id, 'folders'], message, fix: `Add "${line}".`, keyOnly: true }] };
}
