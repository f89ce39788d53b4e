import type { PlatformSettings } from '../settings.js';
import type { AdapterHost, ChatAdapter, CreateAdapter } from './adapter.js';
import type { ChatPlatform } from './names.js';

const MODULES: { [Name in ChatPlatform]: () => Promise<{ createAdapter: CreateAdapter<PlatformSettings[Name]> }> } = {
  slack: () => import('./slack/adapter.js'),
  teams: () => import('./teams/adapter.js'),
  feishu: () => import('./feishu/adapter.js'),
  dingtalk: () => import('./dingtalk/adapter.js'),
};

/** A platform's code is loaded only when it is set up. */
export async function loadAdapter<Name extends ChatPlatform>(
  platform: Name,
  settings: PlatformSettings[Name],
  host: AdapterHost,
): Promise<ChatAdapter> {
  return (await MODULES[platform]()).createAdapter(settings, host);
}
