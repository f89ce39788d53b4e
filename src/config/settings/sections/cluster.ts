import * as z from 'zod';
import { milliseconds, text } from '../../yaml/fields.js';
import { objectStore } from './cluster-files.js';

export const clusterKeys = {
  cluster: z
    .strictObject({
      database_url: text,
      redis_url: text,
      name: text.default('skillyard'),
      quick_ms: milliseconds.default(5).describe('Give milliseconds, or 0 to send every call to a worker.'),
      run_without_workers: z.boolean().default(true),
      files: objectStore.optional(),
    })
    .optional(),
};
