import * as z from 'zod';
import { jsonObject, text } from '../../config/yaml/fields.js';

const parameters = jsonObject.optional().describe('Write one "name: value" on each line.');

export const httpSchema = z.strictObject({
  method: text.optional().describe('Write a method such as GET or POST.'),
  url: text.describe('Write a URL such as https://api.example.com/users/${input.id}.'),
  path: parameters,
  query: parameters,
  headers: parameters,
  cookies: parameters,
  basic_auth: text.optional().describe('Write user:password, as in "${config.user}:${secrets.PASSWORD}".'),
  oauth: z.strictObject({ token_url: text, client_id: text, client_secret: text, scope: text.optional() }).optional(),
  json: z.unknown().optional(),
  form: z.unknown().optional(),
  multipart: z.unknown().optional(),
  body: z.string().optional().describe('Write text, or name a file as in ${input.file}. For JSON, use "json".'),
  encoding: z
    .record(
      z.string(),
      z.strictObject({
        style: text.optional(),
        explode: z.boolean().optional(),
        allow_reserved: z.boolean().optional(),
        content_type: text.optional(),
      }),
    )
    .optional(),
  reply: z.enum(['auto', 'json', 'text', 'file']).optional(),
  output: z.unknown().optional(),
  loose_output: z.boolean().optional(),
});

export type WrittenHttp = z.output<typeof httpSchema>;
