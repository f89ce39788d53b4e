import * as z from 'zod';
import { count, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const { files } = DEFAULTS;

export const fileKeys = {
  files: z
    .strictObject({
      max_bytes: count.default(files.max_bytes).describe('The largest file that can be stored.'),
      caller_bytes: count
        .default(files.caller_bytes)
        .describe('The most that all stored files of one caller may take.'),
      total_bytes: count.default(files.total_bytes).describe('The most that all stored files of the project may take.'),
      expire_hours: z
        .number()
        .gt(0)
        .max(87_600)
        .default(files.expire_hours)
        .describe('How long a file is kept, from when it was stored.'),
      scratch_bytes: count
        .default(files.scratch_bytes)
        .describe('The most that the scratch folder of one process may hold.'),
      data_bytes: count
        .default(files.data_bytes)
        .describe("The most that one caller's data folder in one skill may hold."),
      data_folder: text.optional().meta({
        description:
          "Where skills' data folders lie, as a path that is absolute or relative to the project. A cluster " +
          'must name it.',
        defaultInWords: '`.skillyard/data`',
        fix: 'Give a path, absolute or relative to the project.',
      }),
    })
    .prefault({})
    .describe("Limits on stored files, and on skills' scratch and data folders."),
};

export type FileLimits = z.output<typeof fileKeys.files>;
