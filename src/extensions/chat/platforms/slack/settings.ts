import * as z from 'zod';
import { text } from '../../../../config/yaml/fields.js';
import { DEFAULT_SLACK_COMMAND, SLASH_COMMAND } from '../names.js';
import { approvalKeys, sharedChatKeys } from '../shared-settings.js';

export const slackSchema = z
  .strictObject({
    ...sharedChatKeys,
    ...approvalKeys,
    signing_secret: text.optional().describe('The webhook needs it. For Socket Mode, give "app_token" in its place.'),
    app_token: text.optional(),
    bot_token: text.optional().describe('Posting to "approval_channel" needs it.'),
    command: text
      .toLowerCase()
      .overwrite((name) => (name.startsWith('/') ? name : `/${name}`))
      .refine((name) => SLASH_COMMAND.test(name), 'a name of at most 31 letters, digits, "-" and "_"')
      .default(DEFAULT_SLACK_COMMAND),
  })
  .check(({ value, issues }) => {
    const missing = (key: string): number => issues.push({ code: 'custom', path: [key], input: undefined });
    if (value.signing_secret === undefined && value.app_token === undefined) missing('signing_secret');
    if (value.approval_channel !== undefined && value.bot_token === undefined) missing('bot_token');
  });

export type SlackSettings = z.output<typeof slackSchema>;
