import * as z from 'zod';
import { text } from '../../../../config/yaml/fields.js';
import { approvalKeys, sharedChatKeys } from '../shared-settings.js';

export const feishuSchema = z
  .strictObject({
    ...sharedChatKeys,
    ...approvalKeys,
    mode: z
      .enum(['webhook', 'socket'])
      .default('webhook')
      .describe('With `webhook`, Feishu posts to `/chat/feishu`. `socket` uses the long connection instead.'),
    app_id: text
      .refine((id) => /^cli_\w+$/.test(id), 'the App ID, which starts with cli_')
      .describe("The App ID from the app's credentials page, which starts with `cli_`."),
    app_secret: text.describe("The App Secret from the app's credentials page."),
    encrypt_key: text.optional().meta({
      description: "The app's Encrypt Key, with which Feishu signs webhooks. It is required in webhook mode.",
      fix: 'Feishu signs no webhook without an Encrypt Key. "mode: socket" needs none.',
    }),
  })
  .check(({ value, issues }) => {
    if (value.mode === 'webhook' && !value.encrypt_key)
      issues.push({ code: 'custom', path: ['encrypt_key'], input: undefined });
  });

export type FeishuSettings = z.output<typeof feishuSchema>;
