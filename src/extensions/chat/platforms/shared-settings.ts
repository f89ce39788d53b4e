import * as z from 'zod';
import { isPlainName, isReservedId } from '../../../auth/identity.js';
import { isProtectedUrl } from '../../../config/protected-url.js';
import { milliseconds, text } from '../../../config/yaml/fields.js';

const person = z
  .strictObject({
    user: text
      .refine((id) => isPlainName(id) && !isReservedId(id), "a user's id, and none that Skillyard keeps for itself")
      .optional()
      .describe("Makes the person the same caller as this user's token, with the same calls, files and secrets."),
    roles: z.array(text).describe("The person's roles."),
    tenant: text
      .refine(isPlainName, 'a name of 1 to 255 printable characters')
      .optional()
      .describe('The tenant of that user, if they have one.'),
  })
  .meta({ fix: 'Write a person as {roles: [analyst]}, or as {user: ID, roles: [analyst]}.' });

/** The keys that every platform has. */
export const sharedChatKeys = {
  users: z
    .record(z.string().trim(), person)
    .default({})
    .describe(
      "The people who may call skills, by the platform's id of each. Feishu uses the open id (`ou_…`), which " +
        "differs in each app. DingTalk uses the staff user id, or an outsider's `senderId`.",
    ),
  default_role: text
    .refine((name) => name !== 'admin', 'a role other than admin')
    .optional()
    .meta({
      description:
        'The role of everyone who is not under `users`, which includes outsiders in an external group. Without ' +
        'it they are refused, and told their id. It cannot be `admin`.',
      fix: 'Name one of the roles in this file. Give admin to single people, under "users".',
    }),
  api_base_url: text
    .refine((url) => isProtectedUrl(url) && !/[?#@]/.test(url), 'an https URL (or http on loopback) with no query')
    .overwrite((url) => url.replace(/\/+$/, ''))
    .optional()
    .meta({
      description:
        "Stands in for the platform's API, as for a proxy or a mock. For Lark it is " +
        "`https://open.larksuite.com`, and for DingTalk's international service `https://api.dingtalk.io`.",
      defaultInWords: '`https://slack.com/api`, `https://open.feishu.cn` or `https://api.dingtalk.com`',
    }),
  ask: z.boolean().default(false).describe('With `true`, text that is no command goes to the model. This needs `llm`.'),
  quick_ms: milliseconds
    .max(2500)
    .default(400)
    .describe('How long Skillyard waits for a result before it acknowledges a command without one.'),
  replies: z
    .enum(['private', 'public'])
    .default('private')
    .describe('`private` answers only the person who asked, and `public` answers the whole channel.'),
};

/** For a platform that has buttons. */
export const approvalKeys = {
  approval_channel: text.optional().meta({
    description:
      "The id of the channel that gets approval buttons, which on Feishu is a group's id (`oc_…`). The app " +
      'must be a member of it.',
    fix: "Give the channel's id, not its name.",
  }),
};

export type SharedChatSettings = z.output<z.ZodObject<typeof sharedChatKeys & typeof approvalKeys>>;
