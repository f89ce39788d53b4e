import * as z from 'zod';
import type { SettingsSection, SettingsWith } from '../../config/settings/section.js';
import { milliseconds, text } from '../../config/yaml/fields.js';
import { objectStore } from './files/settings.js';

const clusterKeys = {
  cluster: z
    .strictObject({
      database_url: text,
      redis_url: text,
      /** Starts every Redis key and channel, so that clusters can share a Redis. */
      name: text.default('skillyard'),
      /** A skill without a pool whose calls take less than this runs on the node that receives them. */
      quick_ms: milliseconds.default(5).describe('Give milliseconds, or 0 to send every call to a worker.'),
      run_without_workers: z.boolean().default(true),
      files: objectStore.optional(),
    })
    .optional(),
};

/** Read once, when a node starts. */
export type ClusterConfig = NonNullable<z.output<typeof clusterKeys.cluster>>;

export type ClusterSettings = SettingsWith<typeof clusterKeys>;

export const section: SettingsSection<ClusterSettings> = { keys: clusterKeys };
