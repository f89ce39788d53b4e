import * as z from 'zod';
import { text } from '../../../../config/yaml/fields.js';
import { sharedChatKeys } from '../shared-settings.js';

export const dingtalkSchema = z.strictObject({
  ...sharedChatKeys,
  // A webhook's body is not signed, so that mode is for the operator to choose.
  mode: z
    .enum(['socket', 'webhook'])
    .default('socket')
    .describe(
      "`socket` is DingTalk's Stream mode. With `webhook`, DingTalk posts to `/chat/dingtalk`, and does not " +
        'sign the body.',
    ),
  client_id: text.describe("The app's Client ID, formerly called AppKey."),
  client_secret: text.describe("The app's Client Secret, formerly called AppSecret."),
});

export type DingtalkSettings = z.output<typeof dingtalkSchema>;
