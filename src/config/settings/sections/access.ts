import * as z from 'zod';
import { isProtectedUrl } from '../../protected-url.js';
import { count, text } from '../../yaml/fields.js';
import { DEFAULTS } from '../defaults.js';

/** No HMAC: with one, whoever knows a provider's public key could sign. */
const ALGORITHMS = ['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512', 'ES256', 'ES384', 'ES512', 'EdDSA'];

// A rule that can match nothing is an error, since a typo in `deny` would otherwise allow access.
export const rule = z
  .string()
  .overwrite((written) =>
    written
      .normalize('NFKC')
      .trim()
      .toLowerCase()
      .replace(/\s*:\s*/, ':'),
  )
  .regex(/^((group|tag):.+|[a-z*][a-z0-9_*-]*)$/, 'a skill id, group:NAME or tag:NAME')
  .meta({ fix: "Write each in quotes, as in ['salary-*', 'group:finance', 'tag:data']. An id has no version." });
const rules = z.array(rule).default([]);
const role = z.strictObject({
  allow: rules.describe(
    'The skills that the role may see and call, each as an id, a pattern with ' +
      '`*`, `group:NAME` or `tag:NAME`. All else is denied.',
  ),
  deny: rules.describe(
    'The skills that the role may not use. This wins over ' +
      "`allow` and `approve`, also those of the caller's other " +
      'roles.',
  ),
  approve: rules.describe(
    'The skills whose waiting calls the role may ' +
      'read, approve and reject. It need not be ' +
      'allowed to call them.',
  ),
});

const lesserRole = text
  .refine((name) => name !== 'admin', 'a role other than admin')
  .optional()
  .meta({ fix: 'Name one of the roles in this file.' });
const providerUrl = text.refine(isProtectedUrl, 'an https URL (or http on loopback)');
const { audit } = DEFAULTS;

const oidc = z.strictObject({
  issuer: providerUrl.meta({
    description: "The `iss` of the provider's tokens, exactly. It is an https URL, or an http one on loopback.",
    fix: 'Give the "iss" of the provider\'s tokens, exactly.',
  }),
  audience: z
    .array(text)
    .refine((names) => names.length > 0, 'at least one name')
    .meta({
      description: "One name or a list of names. A token's `aud` must hold one of them.",
      fix: 'Give the "aud" that the provider puts in tokens for this server.',
    }),
  jwks_url: providerUrl.optional().meta({
    description: "Where the provider's keys are, for a provider that has no `/.well-known/openid-configuration`.",
    defaultInWords: 'discovered from `issuer`',
  }),
  algorithms: z
    .array(text.refine((name) => ALGORITHMS.includes(name), `one of ${ALGORITHMS.join(', ')}`))
    .default(ALGORITHMS)
    .describe('The signature algorithms to accept. The default lists all that are supported.'),
  user_claim: text
    .default('sub')
    .describe(
      "The claim that holds the caller's id. Choose one that users cannot edit. `email` is refused where " +
        '`email_verified` is false.',
    ),
  roles_claim: text
    .default('roles')
    .describe("The claim that holds the caller's roles, as a string or a list. `scope` and `scp` are split at spaces."),
  tenant_claim: text
    .optional()
    .describe(
      "The claim that holds the caller's tenant. A token is refused if this claim is neither a name nor a " +
        'whole number.',
    ),
  role_map: z
    .record(z.string(), z.array(text))
    .default({})
    .describe('Maps each value of the roles claim to roles of this project. Values that are not listed give nothing.'),
  default_role: lesserRole.describe('The role of a user to whom `role_map` gives none. It cannot be `admin`.'),
  scopes: z
    .array(text.regex(/^[!#-[\]-~]+$/, 'one scope, without spaces or quotes'))
    .default([])
    .describe('The scopes that MCP clients are told to ask the provider for. They are not checked.'),
});

export const accessKeys = {
  roles: z
    .record(z.string(), role)
    .superRefine((roles, context) => {
      for (const name of Object.keys(roles)) {
        if (name.toLowerCase() !== 'admin' && /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u.test(name)) continue;
        const message = 'named with up to 64 letters, digits, "-", "_" or ".", and not after the built-in admin';
        context.addIssue({ code: 'custom', path: [name], input: name, message });
      }
    })
    .default({})
    .describe(
      'The roles that callers can hold, by name. A name has up to 64 letters, digits, `-`, `_` and `.`. The ' +
        'role `admin` is built in, and cannot be defined here.',
    ),
  access: z
    .strictObject({
      anonymous_role: lesserRole.describe(
        'The role of callers without a token, under `skillyard serve --anonymous`. It narrows which skills ' +
          'they may list and call, and cannot be `admin`.',
      ),
      public_url: text
        .refine((url) => /^https?:\/\/[^/?#@]+\/?$/i.test(url) && URL.parse(url) !== null, 'a URL without a path')
        .overwrite((url) => URL.parse(url)?.origin ?? url)
        .optional()
        .meta({
          description:
            'The address at which callers reach this server, with no path. Links to files and the addresses ' +
            'that MCP clients discover start with it, and it is the `iss` of `context.token`.',
          fix: 'Write it as https://skills.example.com.',
        }),
      oidc: oidc.optional().describe('Accepts the tokens of an OpenID Connect provider.'),
    })
    .prefault({})
    .describe("How callers are identified, beside Skillyard's own API tokens."),
  audit: z
    .strictObject({
      retention_days: z
        .number()
        .gt(0)
        .max(36_500)
        .default(audit.retention_days)
        .describe('How long an entry stays in the audit log.'),
      max_refusals: count
        .default(audit.max_refusals)
        .describe(
          'The most refusals that the audit log keeps. The oldest past this are removed, and entries about ' +
            'changes do not count.',
        ),
    })
    .prefault({})
    .describe('How much the audit log keeps.'),
};

export type Role = z.output<typeof role>;
export type OidcSettings = z.output<typeof oidc>;
