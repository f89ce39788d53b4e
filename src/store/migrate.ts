import type { Settings } from '../config/settings.js';
import { SkillError } from '../core/errors.js';
import type { Database } from './database.js';
import { calls } from './migrations/001-calls.js';
import { releases } from './migrations/002-releases.js';
import { access } from './migrations/003-access.js';
import { secrets } from './migrations/004-secrets.js';
import { files } from './migrations/005-files.js';
import { workflows } from './migrations/006-workflows.js';
import { events } from './migrations/007-events.js';
import { search } from './migrations/008-search.js';
import { insight } from './migrations/009-insight.js';
import { market } from './migrations/010-market.js';
import { chat } from './migrations/011-chat.js';
import { catalog } from './migrations/012-catalog.js';
import { nodes } from './migrations/013-nodes.js';
import { effects } from './migrations/014-effects.js';
import { owners } from './migrations/015-owners.js';
import { verdicts } from './migrations/016-verdicts.js';
import { subscriptions } from './migrations/017-subscriptions.js';
import { alertOwners } from './migrations/018-alert-owners.js';

/** The settings that a migration goes by. Without them it assumes the least. */
export type UpgradeSettings = Pick<Settings, 'access'> | undefined;
import { folders } from './migrations/019-folders.js';
import { fileLinks } from './migrations/020-file-links.js';
import { serverSessions } from './migrations/021-server-sessions.js';
import { seals } from './migrations/022-seals.js';
import { comparisons } from './migrations/023-comparisons.js';
import { callFacts } from './migrations/024-call-facts.js';
import { lastSeen } from './migrations/025-last-seen.js';
import { errorReasons } from './migrations/026-error-reasons.js';
import { removedSkills } from './migrations/027-removed-skills.js';

/** A migration's place in this list is its number. A released one never changes. */
export const migrationsFor = (settings: UpgradeSettings): string[][] => [
  calls,
  releases,
  access,
  secrets,
  files,
  workflows,
  events,
  search,
  insight,
  market,
  chat,
  catalog,
  nodes,
  effects,
  owners({
    accepted: !settings || settings.access.oidc !== undefined,
    withTenants: !settings || settings.access.oidc?.tenant_claim !== undefined,
  }),
  verdicts,
  subscriptions,
  alertOwners,
  folders,
  fileLinks,
  serverSessions,
  seals,
  comparisons,
  callFacts,
  lastSeen,
  errorReasons,
  removedSkills,
];

export const MIGRATIONS = migrationsFor(undefined);

export async function migrate(db: Database, settings?: UpgradeSettings): Promise<void> {
  const [row] = await db.read<{ version: number | null }>('SELECT max(version) AS version FROM migrations');
  const found = row?.version ?? 0;
  refuseNewer(found);
  for (const [index, statements] of migrationsFor(settings).entries()) {
    if (index < found) continue;
    // Of two processes that start together, only the one that inserts the number applies the migration.
    const sql = 'INSERT INTO migrations (version) VALUES (?) ON CONFLICT DO NOTHING RETURNING version';
    await db.write([{ sql, params: [index + 1], required: true }, ...statements.map((sql) => ({ sql }))]);
  }
}

export function refuseNewer(found: number): void {
  if (found > MIGRATIONS.length) {
    throw new SkillError(
      'STORE_UNAVAILABLE',
      `A newer Skillyard wrote this project's database (format ${found}; this one reads up to ${MIGRATIONS.length}). Upgrade Skillyard.`,
      { retryable: false },
    );
  }
}
