import { isAdmin } from '../../auth/permissions.js';
import type { PermissionChange } from '../../authoring/packages/permissions.js';
import type { Files } from '../../build/source.js';
import { type Caller, ownerOf } from '../../core/caller.js';
import { listFiles, textOf } from './file-views.js';
import type { MarketOptions } from './options.js';
import { currentFiles, rightsChanged } from './review.js';
import { hasRight } from './rights.js';
import { folderOf, type Row, SUMMARIES, type SummaryRow } from './rows.js';
import type { Changes, ReleaseReview, SubmittedFile } from './submission.js';

/** The most earlier text that a decision keeps. A file beyond it is still listed as changed, but has no diff. */
const KEPT_CHARACTERS = 4_000_000;

/** A submission beside the current version, whoever may see it. A decision stores it, since that version may change or go. */
export interface Comparison extends Pick<ReleaseReview, 'permissions' | 'roles' | 'libraries'> {
  earlier?: { version: string; folder: string };
  files: (SubmittedFile & { earlier_text?: string })[];
}

export function compare(options: MarketOptions, row: Row, files: Files): Comparison {
  const current = options.releases.get(row.skill)?.current;
  const earlier = currentFiles(options, row);
  return {
    ...(current && { earlier: { version: current.version, folder: current.folder } }),
    ...rightsChanged(options, row, earlier, files),
    files: listFiles(earlier, files).map((file) => {
      const text = file.change === 'same' ? undefined : textOf(file.path, earlier.get(file.path));
      return text === undefined ? file : { ...file, earlier_text: text };
    }),
  };
}

/** The shortest texts are kept first, so that a large library does not crowd out the skill's own code. */
export function toStored(comparison: Comparison): string {
  const lengthOf = (file: Comparison['files'][number]): number => file.earlier_text?.length ?? 0;
  let room = KEPT_CHARACTERS;
  const byLength = comparison.files.toSorted((a, b) => lengthOf(a) - lengthOf(b));
  const kept = new Set(byLength.filter((file) => (room -= lengthOf(file)) >= 0));
  const files = comparison.files.map((file) => (kept.has(file) ? file : { ...file, earlier_text: undefined }));
  return JSON.stringify({ ...comparison, files });
}

/** As much as the caller may know of the earlier version. Anyone can submit any id, so submitting gives no right to it. */
export async function changesFor(
  options: MarketOptions,
  caller: Caller,
  row: Row,
  { earlier, permissions, roles, libraries }: Comparison,
): Promise<Changes | undefined> {
  const { db, catalog, resolver } = options;
  const reviews = hasRight(options, caller, 'review');
  // To a submitter, an id that is hidden must look like one that is new.
  if (!earlier) return reviews ? { files_compared: true, permissions, roles, libraries } : undefined;
  const { version: against, folder } = earlier;
  const remains = catalog.versionsOf(row.skill).some(({ version }) => version === against);
  const mayCall = isAdmin(caller) || Boolean(resolver.find(caller, remains ? `${row.skill}@${against}` : row.skill));
  if (reviews && mayCall) return { against, files_compared: true, permissions, roles, libraries };
  const sql = `${SUMMARIES} WHERE status = 'released' AND skill = ? AND version = ?`;
  const origin = (await db.read<SummaryRow>(sql, [row.skill, against])).find((one) => folderOf(one) === folder);
  if (origin && (origin.submitter === ownerOf(caller) || (mayCall && hasRight(options, caller, 'install'))))
    return { against, files_compared: true, permissions, libraries };
  if (!mayCall) return undefined;
  return { against, files_compared: false, permissions: permissions.flatMap((one) => asShown(options, caller, one)) };
}

/** Leaves out what `show` keeps from a caller: how a server is started, and the names of hidden skills. */
function asShown({ resolver }: MarketOptions, caller: Caller, change: PermissionChange): PermissionChange[] {
  if (change.name === 'mcp_server') return [];
  if (change.name !== 'dependencies' && change.name !== 'fallback') return [change];
  const visible = (ref: string): boolean => Boolean(resolver.find(caller, ref));
  const { name, added, removed, kept } = change;
  const unseen = kept.filter((ref) => !visible(ref));
  return [{ name, added: [...added, ...unseen].sort(), removed: removed.filter(visible), kept: kept.filter(visible) }];
}
