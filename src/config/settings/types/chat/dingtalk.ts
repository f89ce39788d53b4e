import type { SharedChatSettings } from './shared.js';

export interface DingtalkSettings extends SharedChatSettings {
  mode: 'socket' | 'webhook';
  client_id: string;
  client_secret: string;
}
