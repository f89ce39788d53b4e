import type { SharedChatSettings } from './shared.js';

export type FeishuSettings = SharedChatSettings;
