import * as z from 'zod';
import {
  type NamedRole,
  rolesListedAt,
  type SettingsSection,
  type SettingsWith,
} from '../../config/settings/section.js';
import type { AgentSettings } from '../agent/settings.js';
import { dingtalkSchema } from './platforms/dingtalk/settings.js';
import { feishuSchema } from './platforms/feishu/settings.js';
import { slackSchema } from './platforms/slack/settings.js';
import { teamsSchema } from './platforms/teams/settings.js';

const chatKeys = {
  chat: z
    .strictObject({
      slack: slackSchema.optional().describe('Connects a Slack app. It needs `signing_secret` or `app_token`.'),
      teams: teamsSchema.optional().describe('Connects an outgoing webhook of Microsoft Teams.'),
      feishu: feishuSchema.optional().describe('Connects a Feishu or Lark app.'),
      dingtalk: dingtalkSchema.optional().describe('Connects a DingTalk robot.'),
    })
    .optional()
    .describe(
      'The chat platforms from which people can call skills. Their credentials are needed only by `skillyard ' +
        'serve` and `skillyard dev`.',
    ),
};

export type PlatformSettings = Required<NonNullable<z.output<typeof chatKeys.chat>>>;

export type ChatSettings = SettingsWith<typeof chatKeys> & AgentSettings;

export const section: SettingsSection<ChatSettings> = {
  keys: chatKeys,
  check({ chat = {}, llm }) {
    const message = 'Free text needs a model, and none is set.';
    return Object.entries(chat).flatMap(([platform, settings]) =>
      settings?.ask && !llm
        ? [{ path: ['chat', platform, 'ask'], message, fix: 'Add "llm", or leave out "ask".' }]
        : [],
    );
  },
  namedRoles: ({ chat = {} }) =>
    Object.entries(chat).flatMap(([platform, settings]): NamedRole[] => [
      [['chat', platform, 'default_role'], settings?.default_role],
      ...Object.entries(settings?.users ?? {}).flatMap(([id, user]) =>
        rolesListedAt(['chat', platform, 'users', id, 'roles'], user.roles),
      ),
    ]),
  // An editor that starts `mcp` should not have to hold the platforms' secrets.
  onlyServerReads: (path) => path[0] === 'chat' && /_(token|secret|key)$/.test(String(path[2])),
};
