import type { SlackSettings } from '../../../skill/settings/chat/slack.js';
import type { AdapterHost, ChatAdapter } from '../adapter.js';

export function createAdapter(_settings: SlackSettings, _host: AdapterHost): ChatAdapter {
  throw new Error('The Slack adapter is not written yet.');
}
