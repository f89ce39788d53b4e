import type { AdapterHost, ChatAdapter } from '../adapter.js';
import { FeishuApi } from './api.js';
import { type EventHandler, handleEvent } from './events.js';
import { holdConnection } from './long-connection.js';
import { deliver, fits } from './replies.js';
import type { FeishuSettings } from './settings.js';
import { answerWebhook } from './webhook.js';

export function createAdapter(settings: FeishuSettings, host: AdapterHost): ChatAdapter {
  const api = new FeishuApi(settings);
  const handle: EventHandler = (event) => handleEvent(event, api, host);
  const { mode, app_id: appId, encrypt_key: encryptKey } = settings;
  return {
    fits,
    deliver: (address, message, key) => deliver(api, address, message, key),
    channelAddress: (chat) => ({ chat }),
    ...(mode === 'webhook' && encryptKey !== undefined
      ? { webhook: (request) => answerWebhook(request, { appId, encryptKey }, handle) }
      : { connect: (signal) => holdConnection(settings, host, handle, signal) }),
  };
}
