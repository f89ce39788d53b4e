import type { Files } from '../../build/source.js';
import type { Manifest } from '../../core/manifest.js';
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
  /** These two are against what the folder holds now. */
  libraries: PermissionChange;
  files: FileChanges | undefined;
  notes: string[];
}

const MAX_NAMED = 8;
const ALWAYS_SHOWN = ['hosts', 'secrets'];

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
  const lines = [`${review.name} → ${review.folder}`, row('from', review.source), row('digest', review.digest)];
  if (earlier && earlier !== signer)
    lines.push(row('signed by', earlier, '-'), row('signed by', signer ?? 'nobody', '+'));
  else lines.push(row('signed by', signer ?? 'nobody'));
  for (const [how, paths] of Object.entries(files ?? {}) as [string, string[]][]) {
    const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : '';
    if (paths.length > 0) lines.push(row(`files ${how}`, paths.slice(0, MAX_NAMED).join(', ') + more));
  }
  lines.push(...rowsOf(review.libraries, files !== undefined), ...review.skills.flatMap(describeSkill));
  if (review.removed_skills.length > 0) lines.push(row('skills', review.removed_skills.join(', '), '-'));
  return [...lines, ...review.notes].join('\n');
}

function describeSkill({ id, version, kind, description, earlier_version: was, permissions }: SkillReview): string[] {
  const same = permissions.every(({ added, removed }) => added.length + removed.length === 0);
  return [
    `${id} ${was ? `${was} → ` : ''}${version} (${kind})`,
    row('description', description.slice(0, 200)),
    ...permissions.flatMap((change) => rowsOf(change, was !== undefined)),
    ...(same ? ['  Its permissions are unchanged.'] : []),
  ];
}

function rowsOf({ name, added, removed, kept }: PermissionChange, isUpdate: boolean): string[] {
  const marked = { ' ': isUpdate ? kept : added, '-': removed, '+': isUpdate ? added : [] };
  const rows = Object.entries(marked)
    .filter(([, values]) => values.length > 0)
    .map(([mark, values]) => row(name.replace('_', ' '), values.join(', '), mark));
  return rows.length === 0 && ALWAYS_SHOWN.includes(name) ? [row(name, 'none')] : rows;
}

function row(label: string, text: string, mark = ' '): string {
  return `${mark} ${label.padEnd(18)} ${text.replace(/\s+/g, ' ')}`;
}
