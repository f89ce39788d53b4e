import * as z from 'zod';
import { text } from '../../yaml/fields.js';

const ENDPOINT = 'Give a URL such as https://s3.example.com, with no user, path or query.';
const PREFIX = 'Give folder names of letters, digits, ".", "_" and "-", such as skillyard/files.';
const CREDENTIAL = 'A credential is one word of plain ASCII characters.';

const credential = text.refine((given) => /^[!-~]*$/.test(given), CREDENTIAL);

export const objectStore = z.strictObject({
  bucket: text.refine(
    (given) => /^\w[\w.-]*$/.test(given),
    'Give the name of the bucket alone, with no s3:// or slash.',
  ),
  endpoint: text.refine(isOrigin, ENDPOINT).optional(),
  region: text
    .toLowerCase()
    .refine((given) => /^[\w-]*$/.test(given), 'Give a region such as eu-west-1.')
    .default('us-east-1'),
  access_key_id: credential,
  secret_access_key: credential,
  session_token: credential.optional(),
  prefix: text.refine((given) => /^\/?([\w-][\w.-]*\/)*([\w-][\w.-]*)?$/.test(given), PREFIX).optional(),
  path_style: z.boolean().optional(),
});

function isOrigin(given: string): boolean {
  return /^https?:\/\/[^/?#@\\]+\/?$/i.test(given) && URL.canParse(given);
}
