import * as z from 'zod';
import { dingtalkSchema } from './chat/dingtalk.js';
import { feishuSchema } from './chat/feishu.js';
import { slackSchema } from './chat/slack.js';
import { teamsSchema } from './chat/teams.js';

export const chatKeys = {
  chat: z
    .strictObject({
      slack: slackSchema.optional(),
      teams: teamsSchema.optional(),
      feishu: feishuSchema.optional(),
      dingtalk: dingtalkSchema.optional(),
    })
    .optional(),
};

export type PlatformSettings = Required<NonNullable<z.output<typeof chatKeys.chat>>>;
