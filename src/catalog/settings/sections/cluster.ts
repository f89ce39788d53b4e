import * as z from 'zod';
import { text } from '../../yaml/fields.js';
import { objectStore } from './cluster-files.js';

export const clusterKeys = {
  cluster: z
    .strictObject({
      database_url: text,
      redis_url: text,
      name: text.default('skillyard'),
      files: objectStore.optional(),
    })
    .optional(),
};
