import * as z from 'zod';
import { text } from '../../../config/yaml/fields.js';

const credential = secret((given) => /^[!-~]*$/.test(given), 'one word of plain ASCII characters');

export const objectStore = z
  .strictObject({
    bucket: text
      .refine((given) => /^(\w[\w.-]*)?$/.test(given), "the bucket's name alone, with no s3:// or slash")
      .describe('The name of the bucket, which must exist.'),
    endpoint: secret(isOrigin, 'a URL such as https://s3.example.com, with no user, path or query').optional().meta({
      description: 'The address of the store, as a URL with no path.',
      defaultInWords: "Amazon's, for the region",
    }),
    region: text
      .toLowerCase()
      .refine((given) => /^[\w-]*$/.test(given), 'a region such as eu-west-1')
      .default('us-east-1')
      .describe("The bucket's region."),
    access_key_id: credential.optional().meta({
      description: 'The id of the access key. Give both it and `secret_access_key`, or neither.',
      defaultInWords: "the machine's IAM role",
    }),
    secret_access_key: credential.optional().describe('The secret of the access key.'),
    session_token: credential.optional().describe('The session token that goes with temporary credentials.'),
    prefix: text
      .refine((given) => /^\/?([\w-][\w.-]*\/)*([\w-][\w.-]*)?$/.test(given), 'a plain path such as skillyard/files')
      .optional()
      .describe('The folder of the bucket to use.'),
    path_style: z.boolean().optional().meta({
      description: "With `true` the bucket's name goes in the path, and with `false` in the host name.",
      defaultInWords: '`true` with an `endpoint`, or with a dot in `bucket`',
    }),
  })
  .check(({ value, issues }) => {
    const keys = ['access_key_id', 'secret_access_key'] as const;
    if (!value.session_token && keys.every((key) => value[key] === undefined)) return;
    // Half a pair is a slip, and must not fall back to the machine's role.
    for (const key of keys.filter((each) => value[each] === undefined))
      issues.push({ code: 'invalid_type', expected: 'string', path: [key], input: undefined });
  });

/** An S3-compatible store. */
export type ObjectStore = z.output<typeof objectStore>;

/** A text value that error messages must not quote. */
function secret(isValid: (given: string) => boolean, message: string): z.ZodString {
  return text.check(({ value, issues }) => {
    if (!isValid(value)) issues.push({ code: 'custom', message, input: '***' });
  });
}

function isOrigin(given: string): boolean {
  return /^https?:\/\/[^/?#@\\]+\/?$/i.test(given) && URL.parse(given) !== null;
}
