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
  .describe("Write each in quotes, as in ['salary-*', 'group:finance', 'tag:data']. An id has no version.");
const rules = z.array(rule).default([]);
const role = z.strictObject({ allow: rules, deny: rules, approve: rules });

const lesserRole = text
  .refine((name) => name !== 'admin', 'a role other than admin')
  .optional()
  .describe('Name one of the roles in this file.');
const providerUrl = text.refine(isProtectedUrl, 'an https URL (or http on loopback)');
const { audit } = DEFAULTS;

const oidc = z.strictObject({
  issuer: providerUrl.describe('Give the "iss" of the provider\'s tokens, exactly.'),
  audience: z
    .array(text)
    .refine((names) => names.length > 0, 'at least one name')
    .describe('Give the "aud" that the provider puts in tokens for this server.'),
  jwks_url: providerUrl.optional(),
  algorithms: z
    .array(text.refine((name) => ALGORITHMS.includes(name), `one of ${ALGORITHMS.join(', ')}`))
    .default(ALGORITHMS),
  user_claim: text.default('sub'),
  roles_claim: text.default('roles'),
  tenant_claim: text.optional(),
  /** From a value of the roles claim to roles of this project. */
  role_map: z.record(z.string(), z.array(text)).default({}),
  default_role: lesserRole,
  /** What MCP clients are told to ask the provider for. */
  scopes: z.array(text.regex(/^[!#-[\]-~]+$/, 'one scope, without spaces or quotes')).default([]),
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
    .default({}),
  access: z
    .strictObject({
      anonymous_role: lesserRole,
      public_url: text
        .refine((url) => /^https?:\/\/[^/?#@]+\/?$/i.test(url) && URL.canParse(url), 'a URL without a path')
        .overwrite((url) => (URL.canParse(url) ? new URL(url).origin : url))
        .optional()
        .describe('Write it as https://skills.example.com.'),
      oidc: oidc.optional(),
    })
    .prefault({}),
  audit: z
    .strictObject({
      retention_days: z.number().gt(0).max(36_500).default(audit.retention_days),
      max_refusals: count.default(audit.max_refusals),
    })
    .prefault({}),
};

export type Role = z.output<typeof role>;
export type OidcSettings = z.output<typeof oidc>;
