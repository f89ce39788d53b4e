import * as z from 'zod';
import { text } from '../../../../config/yaml/fields.js';
import { DEFAULT_SLACK_COMMAND, SLASH_COMMAND } from '../names.js';
import { approvalKeys, sharedChatKeys } from '../shared-settings.js';

export const slackSchema = z
  .strictObject({
    ...sharedChatKeys,
    ...approvalKeys,
    signing_secret: text.optional().meta({
      description:
        "The secret from the app's Basic Information, which turns on `POST /chat/slack`. A request must be " +
        "signed within 5 minutes of the server's time.",
      fix: 'The webhook needs it. For Socket Mode, give "app_token" in its place.',
    }),
    app_token: text
      .optional()
      .describe(
        'Turns on Socket Mode. Make it under Basic Information, App-Level Tokens, with the scope ' +
          '`connections:write`.',
      ),
    bot_token: text.optional().meta({
      description:
        'The token from OAuth & Permissions. It is needed for `approval_channel`, and for results that come ' +
        'after 30 minutes.',
      fix: 'Posting to "approval_channel" needs it.',
    }),
    command: text
      .toLowerCase()
      .overwrite((name) => (name.startsWith('/') ? name : `/${name}`))
      .refine((name) => SLASH_COMMAND.test(name), 'a name of at most 31 letters, digits, "-" and "_"')
      .default(DEFAULT_SLACK_COMMAND)
      .describe(
        "The app's slash command, which hints name, so the app must have it. Give each app in one workspace " +
          'its own.',
      ),
  })
  .check(({ value, issues }) => {
    const missing = (key: string): number => issues.push({ code: 'custom', path: [key], input: undefined });
    if (value.signing_secret === undefined && value.app_token === undefined) missing('signing_secret');
    if (value.approval_channel !== undefined && value.bot_token === undefined) missing('bot_token');
  });

export type SlackSettings = z.output<typeof slackSchema>;
