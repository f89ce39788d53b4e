import * as z from 'zod';
import type { SettingsSection, SettingsWith } from '../../config/settings/section.js';
import { milliseconds, text } from '../../config/yaml/fields.js';
import { objectStore } from './files/settings.js';

const clusterKeys = {
  cluster: z
    .strictObject({
      database_url: text.describe(
        'The address of Postgres, as in `postgres://user:password@host/database`. TLS is off unless ' +
          '`?sslmode=` or `PGSSLMODE` asks for it.',
      ),
      redis_url: text.describe('The address of Redis 6.2 or later, as in `redis://host:6379`. `rediss://` uses TLS.'),
      name: text
        .default('skillyard')
        .describe('Starts every Redis key and channel, so that clusters can share a Redis.'),
      quick_ms: milliseconds.default(5).meta({
        description:
          'A skill without a pool whose recent calls took less than this runs on the server that receives ' +
          'the call. 0 turns this off.',
        fix: 'Give milliseconds, or 0 to send every call to a worker.',
      }),
      run_without_workers: z
        .boolean()
        .default(true)
        .describe('With `true`, servers run the skills that name no pool while the default pool has no worker.'),
      files: objectStore
        .optional()
        .describe(
          "The S3-compatible store that holds the cluster's stored files. Without it, " +
            'every file operation gets `STORE_UNAVAILABLE`.',
        ),
    })
    .optional()
    .describe(
      "Keeps the project's state in Postgres and Redis, so that several machines can share it. A change " +
        'needs a restart.',
    ),
};

/** Read once, when a node starts. */
export type ClusterConfig = NonNullable<z.output<typeof clusterKeys.cluster>>;

export type ClusterSettings = SettingsWith<typeof clusterKeys>;

export const section: SettingsSection<ClusterSettings> = { keys: clusterKeys };
