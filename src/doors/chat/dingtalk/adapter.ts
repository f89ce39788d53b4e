import type { DingtalkSettings } from '../../../skill/settings/chat/dingtalk.js';
import type { AdapterHost, ChatAdapter } from '../adapter.js';

export function createAdapter(_settings: DingtalkSettings, _host: AdapterHost): ChatAdapter {
  throw new Error('The Dingtalk adapter is not written yet.');
}
