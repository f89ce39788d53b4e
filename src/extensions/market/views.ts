import { isAdmin } from '../../auth/permissions.js';
import type { Files } from '../../build/source.js';
import { type Caller, ownerOf } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import { changesFor, type Comparison, compare } from './comparison.js';
import { viewFile } from './file-views.js';
import type { MarketOptions } from './options.js';
import type { PackageStorage } from './package-storage.js';
import { assess } from './review.js';
import { hasRight } from './rights.js';
import { OPEN, type Row, type SummaryRow, summaryOf } from './rows.js';
import type * as Shape from './submission.js';
import { trafficOf } from './traffic.js';

export const NEEDS_ANOTHER_REVIEWER = 'It needs a reviewer who may call the skill that has this id now.';

/** Why a release was undone may tell of the project's settings, which are no business of a submitter's. */
export function summaryFor(options: MarketOptions, caller: Caller, row: SummaryRow): Shape.Submission {
  const summary = summaryOf(
    row.status === 'rejected' || reviews(options, caller, row) ? row : { ...row, reason: null },
  );
  return row.status === 'released' ? { ...summary, traffic: trafficOf(options, row) } : summary;
}

export async function detailOf(
  options: MarketOptions,
  packages: PackageStorage,
  caller: Caller,
  row: Row,
): Promise<Shape.SubmissionDetail> {
  const reviewing = reviews(options, caller, row);
  // Without its package it cannot be reviewed, but its submitter can still see it and withdraw it.
  const files = reviewing
    ? await packages.files(row)
    : isUndecided(row)
      ? await packages.files(row).catch(() => undefined)
      : undefined;
  const review = reviewing && files ? (await assess(options, caller, row, files))?.review : undefined;
  const { changes, listed } = await differences(options, caller, row, files);
  const approve = review?.blockers.length === 0;
  return {
    ...summaryFor(options, caller, row),
    ...(row.report && { report: JSON.parse(row.report) as Shape.QualityReport }),
    files: listed.map(({ path, bytes, change }) => ({ path, bytes, change })),
    ...(review && { review }),
    ...(changes && { changes }),
    ...(reviewing && { blockers: review?.blockers ?? [NEEDS_ANOTHER_REVIEWER] }),
    may: {
      approve,
      reject: OPEN.includes(row.status) && hasRight(options, caller, 'review'),
      withdraw: OPEN.includes(row.status) && row.submitter === ownerOf(caller),
      grant_secrets: approve && isAdmin(caller),
      call: row.status === 'released' && Boolean(options.resolver.find(caller, `${row.skill}@${row.version}`)),
    },
  };
}

export async function fileOf(
  options: MarketOptions,
  packages: PackageStorage,
  caller: Caller,
  row: Row,
  path: string,
): Promise<Shape.FileView> {
  const files = await packages.files(row);
  const found = (await differences(options, caller, row, files)).listed.find((file) => file.path === path);
  if (!found) throw new SkillError('NOT_FOUND', 'The submission has no such file. Take a path from its list of files.');
  const { earlier_text, ...file } = found;
  return viewFile(file, earlier_text, files.get(path));
}

async function differences(
  options: MarketOptions,
  caller: Caller,
  row: Row,
  files: Files | undefined,
): Promise<{ changes: Shape.Changes | undefined; listed: Comparison['files'] }> {
  const comparison = isUndecided(row)
    ? files && compare(options, row, files)
    : (JSON.parse(row.comparison ?? 'null') as Comparison | null);
  const changes = comparison ? await changesFor(options, caller, row, comparison) : undefined;
  const listed =
    comparison && changes?.files_compared ? comparison.files : (JSON.parse(row.files) as Shape.SubmittedFile[]);
  return { changes, listed };
}

/** Its tests are over, and nobody has decided on it. */
function isUndecided({ status }: Row): boolean {
  return status === 'in_review' || status === 'failed';
}

function reviews(options: MarketOptions, caller: Caller, { status }: SummaryRow): boolean {
  return status === 'in_review' && hasRight(options, caller, 'review');
}
