import type { SharedChatSettings } from './shared.js';

export type SlackSettings = SharedChatSettings;
