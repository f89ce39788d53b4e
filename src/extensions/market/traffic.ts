import type { CatalogEntry } from '../../catalog/catalog.js';
import type { MarketOptions } from './options.js';
import { folderOf, type SummaryRow } from './rows.js';
import type { Submission } from './submission.js';

/** What a released version gets now, of the calls that name no version. */
export function trafficOf({ releases }: MarketOptions, row: SummaryRow): NonNullable<Submission['traffic']> {
  const { current, rollout } = releases.get(row.skill) ?? {};
  const serves = (entry: CatalogEntry): boolean => !entry.broken && !releases.isDisabled(entry);
  const canary = rollout && serves(rollout.candidate) ? rollout.percent : 0;
  if (current?.folder === folderOf(row))
    return { percent: serves(current) ? Number((100 - canary).toPrecision(10)) : 0, current: true };
  return { percent: rollout?.candidate.folder === folderOf(row) ? canary : 0, current: false };
}
