import * as z from 'zod';
import { text } from '../../../yaml/fields.js';
import { approvalKeys, sharedChatKeys } from './shared.js';

export const feishuSchema = z
  .strictObject({
    ...sharedChatKeys,
    ...approvalKeys,
    mode: z.enum(['webhook', 'socket']).default('webhook'),
    app_id: text.refine((id) => /^cli_\w+$/.test(id), 'the App ID, which starts with cli_'),
    app_secret: text,
    encrypt_key: text.optional(),
  })
  .refine(({ mode, encrypt_key }) => mode === 'socket' || encrypt_key !== undefined, {
    path: ['encrypt_key'],
    message: 'the app\'s Encrypt Key, without which Feishu signs no webhook (or use "mode: socket")',
  });
