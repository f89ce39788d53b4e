import * as z from 'zod';
import { text } from '../../../../config/yaml/fields.js';
import { approvalKeys, sharedChatKeys } from '../shared-settings.js';

export const feishuSchema = z
  .strictObject({
    ...sharedChatKeys,
    ...approvalKeys,
    mode: z.enum(['webhook', 'socket']).default('webhook'),
    app_id: text.refine((id) => /^cli_\w+$/.test(id), 'the App ID, which starts with cli_'),
    app_secret: text,
    encrypt_key: text.optional().describe('Feishu signs no webhook without an Encrypt Key. "mode: socket" needs none.'),
  })
  .check(({ value, issues }) => {
    if (value.mode === 'webhook' && !value.encrypt_key)
      issues.push({ code: 'custom', path: ['encrypt_key'], input: undefined });
  });

export type FeishuSettings = z.output<typeof feishuSchema>;
