import * as z from 'zod';
import { dingtalkSchema } from './platforms/dingtalk/settings.js';
import { feishuSchema } from './platforms/feishu/settings.js';
import { slackSchema } from './platforms/slack/settings.js';
import { teamsSchema } from './platforms/teams/settings.js';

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
