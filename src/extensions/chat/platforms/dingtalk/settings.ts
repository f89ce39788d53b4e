import * as z from 'zod';
import { text } from '../../../../config/yaml/fields.js';
import { sharedChatKeys } from '../shared-settings.js';

export const dingtalkSchema = z.strictObject({
  ...sharedChatKeys,
  // A webhook's body is not signed, so that mode is for the operator to choose.
  mode: z.enum(['socket', 'webhook']).default('socket'),
  client_id: text,
  client_secret: text,
});

export type DingtalkSettings = z.output<typeof dingtalkSchema>;
