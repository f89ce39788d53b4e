import type { Files } from '../../catalog/code/source.js';
import type { Manifest } from '../../skill/manifest.js';
import { diffPermissions, type PermissionChange } from './permissions.js';

export interface SkillReview {
  id: string;
  version: string;
  kind: Manifest['kind'];
  description: string;
  /** The version that the permissions are compared with. */
  earlier_version: string | undefined;
  permissions: PermissionChange[];
}

export interface FileChanges {
  added: string[];
  changed: string[];
  removed: string[];
}

/** What a person is asked to agree to. */
export interface Review {
  name: string;
  folder: string;
  source: string;
  digest: string;
  signer: string | undefined;
  earlier_signer: string | undefined;
  skills: SkillReview[];
  removed_skills: string[];
  /** Against what the folder holds now. */
  files: FileChanges | undefined;
  notes: string[];
}

const MAX_NAMED = 8;

export function reviewSkill(earlier: Manifest | undefined, next: Manifest): SkillReview {
  const { id, version, kind, description } = next;
  return {
    id,
    version,
    kind,
    description,
    earlier_version: earlier?.version,
    permissions: diffPermissions(earlier, next),
  };
}

export function diffFiles(earlier: Files, next: Files): FileChanges {
  return {
    added: [...next.keys()].filter((path) => !earlier.has(path)).sort(),
    changed: [...next]
      .flatMap(([path, content]) => (earlier.get(path)?.equals(content) === false ? [path] : []))
      .sort(),
    removed: [...earlier.keys()].filter((path) => !next.has(path)).sort(),
  };
}

/** Permissions are never shortened, and no text of the author's can start a line. */
export function describeReview(review: Review): string {
  const { signer, earlier_signer: earlier, files } = review;
  const row = (label: string, text: string, mark = ' '): string =>
    `${mark} ${label.padEnd(18)} ${text.replace(/\s+/g, ' ')}`;
  const lines = [
    `${review.name} → ${review.folder}`,
    row('from', review.source),
    row('digest', review.digest),
    row('signed by', signer ?? 'nobody', earlier && earlier !== signer ? '!' : ' '),
    ...(earlier && earlier !== signer ? [row('earlier signer', earlier, '!')] : []),
  ];
  for (const [how, paths] of Object.entries(files ?? {}) as [string, string[]][]) {
    const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : '';
    if (paths.length > 0) lines.push(row(`files ${how}`, paths.slice(0, MAX_NAMED).join(', ') + more));
  }
  for (const { id, version, kind, description, earlier_version: was, permissions } of review.skills) {
    lines.push(`${id} ${was ? `${was} → ` : ''}${version} (${kind})`, row('description', description.slice(0, 200)));
    for (const { name, added, removed, kept } of permissions) {
      const label = name.replace('_', ' ');
      const shown = was ? kept : added;
      if (shown.length > 0) lines.push(row(label, shown.join(', ')));
      else if (added.length + removed.length === 0 && ['hosts', 'secrets'].includes(name))
        lines.push(row(label, 'none'));
      if (removed.length > 0) lines.push(row(label, removed.join(', '), '-'));
      if (was && added.length > 0) lines.push(row(label, added.join(', '), '+'));
    }
    if (was && permissions.every(({ added, removed }) => added.length + removed.length === 0)) {
      lines.push('  Its permissions are unchanged.');
    }
  }
  if (review.removed_skills.length > 0) lines.push(row('skills', review.removed_skills.join(', '), '-'));
  return [...lines, ...review.notes].join('\n');
}
