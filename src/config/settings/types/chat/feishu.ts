import type { SharedChatSettings } from './shared.js';

export interface FeishuSettings extends SharedChatSettings {
  mode: 'webhook' | 'socket';
  app_id: string;
  app_secret: string;
  /** Always there in webhook mode, since Feishu signs nothing without it. */
  encrypt_key?: string | undefined;
}
