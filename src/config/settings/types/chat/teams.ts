import type { SharedChatSettings } from './shared.js';

export interface TeamsSettings extends SharedChatSettings {
  /** In base64, as Teams shows it. Each team's webhook has one of its own. */
  security_token: string | string[];
}
