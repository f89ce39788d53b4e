import * as z from 'zod';
import { count } from '../../yaml/fields.js';
import { FILE_DEFAULTS } from '../types/files.js';

const { files } = FILE_DEFAULTS;

export const fileKeys = {
  files: z
    .strictObject({
      max_bytes: count.default(files.max_bytes),
      caller_bytes: count.default(files.caller_bytes),
      total_bytes: count.default(files.total_bytes),
      expire_hours: z.number().gt(0).max(87_600).default(files.expire_hours),
      scratch_bytes: count.default(files.scratch_bytes),
    })
    .prefault({}),
};
