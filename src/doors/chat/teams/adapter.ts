import type { TeamsSettings } from '../../../skill/settings/chat/teams.js';
import type { AdapterHost, ChatAdapter } from '../adapter.js';

export function createAdapter(_settings: TeamsSettings, _host: AdapterHost): ChatAdapter {
  throw new Error('The Teams adapter is not written yet.');
}
