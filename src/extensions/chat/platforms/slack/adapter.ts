import type { AdapterHost, ChatAdapter } from '../adapter.js';
import { deliver } from './deliver.js';
import { fits } from './message.js';
import type { SlackSettings } from './settings.js';
import { createWebhook } from './webhook.js';

/** A switch in the app's own settings decides which way Slack sends, so each way that has its credential is served. */
export function createAdapter(settings: SlackSettings, host: AdapterHost): ChatAdapter {
  const { signing_secret: secret, app_token: appToken } = settings;
  return {
    fits,
    deliver: (address, message) => deliver(settings, address, message),
    channelAddress: (channel) => ({ channel }),
    ...(secret !== undefined && { webhook: createWebhook(settings, secret, host) }),
    ...(appToken !== undefined && {
      async connect(signal: AbortSignal): Promise<void> {
        const { holdConnection } = await import('./socket-mode.js');
        await holdConnection(settings, appToken, host, signal);
      },
    }),
  };
}
