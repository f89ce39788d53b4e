import * as z from 'zod';
import { isPlainName, isReservedId } from '../../../auth/identity.js';
import { isProtectedUrl } from '../../../config/protected-url.js';
import { milliseconds, text } from '../../../config/yaml/fields.js';

const person = z
  .strictObject({
    user: text
      .refine((id) => isPlainName(id) && !isReservedId(id), "a user's id, and none that Skillyard keeps for itself")
      .optional(),
    roles: z.array(text),
    tenant: text.refine(isPlainName, 'a name of 1 to 255 printable characters').optional(),
  })
  .describe('Write a person as {roles: [analyst]}, or as {user: ID, roles: [analyst]}.');

/** The keys that every platform has. */
export const sharedChatKeys = {
  users: z.record(z.string().trim(), person).default({}),
  default_role: text
    .refine((name) => name !== 'admin', 'a role other than admin')
    .optional()
    .describe('Name one of the roles in this file. Give admin to single people, under "users".'),
  /** Stands in for the platform's API, and its origin may get replies. */
  api_base_url: text
    .refine((url) => isProtectedUrl(url) && !/[?#@]/.test(url), 'an https URL (or http on loopback) with no query')
    .overwrite((url) => url.replace(/\/+$/, ''))
    .optional(),
  ask: z.boolean().default(false),
  /** How long an acknowledgement waits for a result that it could carry. */
  quick_ms: milliseconds.max(2500).default(400),
  replies: z.enum(['private', 'public']).default('private'),
};

/** For a platform that has buttons. */
export const approvalKeys = {
  approval_channel: text.optional().describe("Give the channel's id, not its name."),
};

export type SharedChatSettings = z.output<z.ZodObject<typeof sharedChatKeys & typeof approvalKeys>>;
