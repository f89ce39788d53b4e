export const CHAT_PLATFORMS = ['slack', 'teams', 'feishu', 'dingtalk'] as const;
export type ChatPlatform = (typeof CHAT_PLATFORMS)[number];

export const DEFAULT_SLACK_COMMAND = '/skillyard';

/** What Slack takes as the name of a slash command. */
export const SLASH_COMMAND = /^\/[a-z0-9][a-z0-9_-]{0,30}$/;
