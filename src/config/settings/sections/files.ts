import * as z from 'zod';
import { count, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const { files } = DEFAULTS;

export const fileKeys = {
  files: z
    .strictObject({
      max_bytes: count.default(files.max_bytes),
      caller_bytes: count.default(files.caller_bytes),
      total_bytes: count.default(files.total_bytes),
      expire_hours: z.number().gt(0).max(87_600).default(files.expire_hours),
      scratch_bytes: count.default(files.scratch_bytes),
      data_bytes: count.default(files.data_bytes),
      data_folder: text.optional().describe('Give a path, absolute or relative to the project.'),
    })
    .prefault({}),
};

export type FileLimits = z.output<typeof fileKeys.files>;
