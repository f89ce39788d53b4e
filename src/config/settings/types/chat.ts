import type { DingtalkSettings } from './chat/dingtalk.js';
import type { FeishuSettings } from './chat/feishu.js';
import type { SlackSettings } from './chat/slack.js';
import type { TeamsSettings } from './chat/teams.js';

export const CHAT_PLATFORMS = ['slack', 'teams', 'feishu', 'dingtalk'] as const;

export type ChatPlatform = (typeof CHAT_PLATFORMS)[number];

export interface PlatformSettings {
  slack: SlackSettings;
  teams: TeamsSettings;
  feishu: FeishuSettings;
  dingtalk: DingtalkSettings;
}

export interface ChatSettings {
  chat?: { [Name in ChatPlatform]?: PlatformSettings[Name] | undefined } | undefined;
}
