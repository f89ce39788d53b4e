import type { SharedChatSettings } from './shared.js';

export const DEFAULT_SLACK_COMMAND = '/skillyard';

/** What Slack takes as the name of a slash command. */
export const SLASH_COMMAND = /^\/[a-z0-9][a-z0-9_-]{0,30}$/;

export interface SlackSettings extends SharedChatSettings {
  /** Turns on the webhook. */
  signing_secret?: string | undefined;
  /** Turns on Socket Mode. */
  app_token?: string | undefined;
  /** For what no reply URL can carry: posts to the approval channel, and results that outlast their URL. */
  bot_token?: string | undefined;
  /** The slash command behind which all others are found. */
  command: string;
}
