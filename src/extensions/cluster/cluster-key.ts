import type { ProjectKey } from '../../auth/project-key.js';
import { SkillError } from '../../core/errors.js';
import type { Database } from '../../store/database.js';

/** Without the variable a node would make a key of its own, and seal secrets that no other node can open. */
export function requireKey(): void {
  if (process.env.SKILLYARD_KEY) return;
  throw refusal(
    'Every node of a cluster needs the same SKILLYARD_KEY, and it is not set here. For a new cluster, "openssl rand -base64 32" makes one. A project that was migrated has its key in .skillyard/key.',
  );
}

/** The first node's key becomes the cluster's. */
export async function checkKey({ db, key }: { db: Database; key: ProjectKey }): Promise<void> {
  const fingerprint = key.derive('cluster fingerprint').toString('base64url');
  const stored = async (): Promise<string | undefined> =>
    (await db.read<{ fingerprint: string }>('SELECT fingerprint FROM cluster_key'))[0]?.fingerprint;
  const sql = 'INSERT INTO cluster_key (id, fingerprint) VALUES (1, ?) ON CONFLICT DO NOTHING';
  const known = (await stored()) ?? (await db.write([{ sql, params: [fingerprint] }], { sync: true }).then(stored));
  if (known === fingerprint) return;
  throw refusal("SKILLYARD_KEY differs from the key of this cluster. Give this node the other nodes' key.");
}

function refusal(message: string): SkillError {
  return new SkillError('STORE_UNAVAILABLE', message, { retryable: false });
}
