import type { FeishuSettings } from '../../../skill/settings/chat/feishu.js';
import type { AdapterHost, ChatAdapter } from '../adapter.js';

export function createAdapter(_settings: FeishuSettings, _host: AdapterHost): ChatAdapter {
  throw new Error('The Feishu adapter is not written yet.');
}
