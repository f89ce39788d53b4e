import * as z from 'zod';
import { milliseconds, text } from '../../../../config/yaml/fields.js';
import { sharedChatKeys } from '../shared-settings.js';

const { users, default_role, ask } = sharedChatKeys;

export const teamsSchema = z.strictObject({
  // Teams sends an object id in lower case, and tools print it in either.
  users: users.overwrite((people) =>
    Object.fromEntries(
      Object.entries(people).map(([id, person]) => [z.guid().safeParse(id).success ? id.toLowerCase() : id, person]),
    ),
  ),
  default_role,
  ask,
  // Teams waits 5 s, and takes no reply after that.
  quick_ms: milliseconds
    .max(4500)
    .default(3500)
    .describe('How long the reply waits for a result. Teams gives up after 5 seconds.'),
  replies: z.literal('public').default('public').meta({
    description: 'An outgoing webhook can answer only the whole channel.',
    fix: 'An outgoing webhook can answer only the whole channel.',
  }),
  security_token: z
    .union([text, z.array(text).min(1)], 'a token or a list of them')
    .check(({ value, issues }) => {
      // Node skips what is not base64, so other text could become an empty key.
      if ([value].flat().every((token) => z.base64().safeParse(token).success)) return;
      issues.push({ code: 'custom', message: 'base64', input: '(not shown)' });
    })
    .meta({
      description:
        'The token that Teams showed when the webhook was made, or a list with one for each team. Whoever ' +
        'holds one, such as the person who made the webhook, can speak as anyone under `users`.',
      fix: 'Give the token that Teams showed when the webhook was made, or a list with one for each team.',
    }),
});

export type TeamsSettings = z.output<typeof teamsSchema>;
