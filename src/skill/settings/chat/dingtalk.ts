import type { SharedChatSettings } from './shared.js';

export type DingtalkSettings = SharedChatSettings;
