import type { SharedChatSettings } from './shared.js';

export type TeamsSettings = SharedChatSettings;
