import * as z from 'zod';
import { Patterns } from '../../../schema/pattern.js';
import { isProtectedUrl } from '../../protected-url.js';
import { count, milliseconds, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

const defaults = DEFAULTS.secrets;

const source = text.regex(
  /^(env: *\w+|vault:[^#]+#.+|(aws|alibaba):[^#]+(#.+)?)$/i,
  'the place of a value (env:VARIABLE, vault:PATH#FIELD, aws:ID or alibaba:NAME)',
);
const url = text.refine((given) => /^https?:\/\//i.test(given) && URL.canParse(given), 'an http or https URL');
const secureUrl = text.refine(isProtectedUrl, 'an https URL, or an http one on this machine');

const oauth = z.strictObject({
  authorize_url: secureUrl,
  token_url: secureUrl,
  redirect_url: secureUrl.describe("Give this server's public address, followed by /v1/oauth/callback."),
  client_id: text,
  client_secret: text.optional(),
  /** The name under which the project's store holds `client_secret`. */
  client_secret_name: text.optional(),
  client_auth: z.enum(['basic', 'body']).default('basic'),
  scopes: z.array(text).default([]),
  /** The server that the token is for (RFC 8707). */
  resource: secureUrl.optional(),
  /** What a redirect that names its provider must name (RFC 9207). */
  issuer: text.optional(),
});

const rule = z.strictObject({
  from: source.optional(),
  from_by_skill: z.record(z.string(), source).optional(),
  pattern: text.refine(isPattern, 'a regular expression').optional(),
  uses_per_hour: count.optional(),
  oauth: oauth.optional(),
});

const cloud = { region: text, endpoint: url.optional(), session_token: text.optional() };

export const secretKeys = {
  secrets: z
    .strictObject({
      names: z.record(z.string(), rule).default({}),
      /** How long a fetched value is used before its source is asked again. */
      cache_ms: milliseconds.default(defaults.cache_ms),
      session_ms: count.default(defaults.session_ms),
      vault: z
        .strictObject({
          address: url,
          token: text.optional(),
          token_file: text.optional(),
          namespace: text.optional(),
          mount: text.default('secret'),
        })
        .refine(({ token, token_file }) => !token !== !token_file, 'given one of "token" and "token_file"')
        .optional(),
      aws: z
        .strictObject({ ...cloud, access_key_id: text.optional(), access_key_secret: text.optional() })
        .refine(
          ({ access_key_id, access_key_secret }) => !access_key_id === !access_key_secret,
          'given both "access_key_id" and "access_key_secret", or neither',
        )
        .optional(),
      alibaba: z.strictObject({ ...cloud, access_key_id: text, access_key_secret: text }).optional(),
    })
    .prefault({}),
};

type Stores = Required<z.output<typeof secretKeys.secrets>>;
export type VaultSettings = Stores['vault'];
export type CloudSettings = Stores['aws'];
export type SecretRule = z.output<typeof rule>;
export type OAuthProvider = z.output<typeof oauth>;

function isPattern(given: string): boolean {
  try {
    return Boolean(new Patterns().get(given));
  } catch {
    return false;
  }
}
