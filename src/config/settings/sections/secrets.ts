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
const url = text.refine((given) => /^https?:\/\//i.test(given) && URL.parse(given) !== null, 'an http or https URL');
const secureUrl = text.refine(isProtectedUrl, 'an https URL, or an http one on this machine');

const oauth = z.strictObject({
  authorize_url: secureUrl.describe(
    "The provider's page where a user gives consent. Like the other URLs here, it must be https, except on " +
      'loopback.',
  ),
  token_url: secureUrl.describe("The provider's address that gives out tokens."),
  redirect_url: secureUrl.meta({
    description: "This server's public address, followed by `/v1/oauth/callback`. Register it with the provider.",
    fix: "Give this server's public address, followed by /v1/oauth/callback.",
  }),
  client_id: text.describe('The id of the OAuth client.'),
  client_secret: text.optional().describe('The secret of the OAuth client. A public client has none.'),
  client_secret_name: text
    .optional()
    .describe("Names a secret of the project that holds the client's secret, in place of `client_secret`."),
  client_auth: z
    .enum(['basic', 'body'])
    .default('basic')
    .describe("`basic` sends the client's secret in a header. Choose `body` if the provider wants it in the form."),
  scopes: z.array(text).default([]).describe('The scopes to ask for.'),
  resource: secureUrl
    .optional()
    .describe('The server that the token is for, which is sent to the provider (RFC 8707).'),
  issuer: text
    .optional()
    .describe("The provider's own name. A redirect whose `iss` names another is refused (RFC 9207)."),
});

const rule = z.strictObject({
  from: source
    .optional()
    .describe(
      'Where the value is kept outside Skillyard: `env:VARIABLE`, `vault:PATH#FIELD`, `aws:ID` or ' +
        '`alibaba:NAME`. The last two may end in `#FIELD`.',
    ),
  from_by_skill: z.record(z.string(), source).optional().describe('A place like `from` for single skills, by id.'),
  pattern: text
    .refine(isPattern, 'a regular expression')
    .optional()
    .describe(
      'A regular expression for the value. A value that does not match is refused when it is set, and ' +
        'withheld when it comes from elsewhere.',
    ),
  uses_per_hour: count.optional().meta({
    description: 'The most calls that may use one value in an hour, over all processes. Retries are not counted.',
    defaultInWords: 'no limit',
  }),
  oauth: oauth
    .optional()
    .describe(
      "An OAuth provider at which each user connects their own account, whose token is then the secret's " + 'value.',
    ),
});

const cloud = {
  region: text.describe('The region that holds the secrets.'),
  endpoint: url.optional().describe("Replaces the service's usual address for that region."),
  session_token: text.optional().describe('The session token that goes with temporary ' + 'credentials.'),
};

export const secretKeys = {
  secrets: z
    .strictObject({
      names: z.record(z.string(), rule).default({}).describe('Rules for single secrets, by name.'),
      cache_ms: milliseconds
        .default(defaults.cache_ms)
        .describe(
          'How long a value from an outside store stays in memory before it is fetched again. A rotation at ' +
            'the source therefore needs no restart.',
        ),
      session_ms: count.default(defaults.session_ms).describe('How long a value that was set for one session lasts.'),
      vault: z
        .strictObject({
          address: url.describe('The URL of the Vault server.'),
          token: text.optional().describe('The token for Vault. Give either this or `token_file`.'),
          token_file: text.optional().describe('A file that holds the token, which is read at each fetch.'),
          namespace: text.optional().describe('The Vault namespace.'),
          mount: text.default('secret').describe('The path at which the KV engine is mounted.'),
        })
        .refine(({ token, token_file }) => !token !== !token_file, 'given one of "token" and "token_file"')
        .optional()
        .describe('The HashiCorp Vault (KV v2) that `vault:` places are read from.'),
      aws: z
        .strictObject({
          ...cloud,
          access_key_id: text.optional().meta({
            description: 'The id of the access key. Give both it and `access_key_secret`, or neither.',
            defaultInWords: "the AWS SDK's own search, which includes the machine's role",
          }),
          access_key_secret: text.optional().describe('The secret of the access key.'),
        })
        .refine(
          ({ access_key_id, access_key_secret }) => !access_key_id === !access_key_secret,
          'given both "access_key_id" and "access_key_secret", or neither',
        )
        .optional()
        .describe(
          'The AWS Secrets Manager that `aws:` places are read from. It needs the package ' +
            '`@aws-sdk/client-secrets-manager`.',
        ),
      alibaba: z
        .strictObject({
          ...cloud,
          access_key_id: text.describe('The id of the access key.'),
          access_key_secret: text.describe('The secret of the access key.'),
        })
        .optional()
        .describe('The Alibaba Cloud secret store that `alibaba:` places are read from.'),
    })
    .prefault({})
    .describe(
      'Where secrets come from, and the rules for their use. Values that Skillyard stores itself are set ' +
        'with `skillyard secret set`.',
    ),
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
