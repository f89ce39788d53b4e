import type { JsonObject } from '../../../../core/json.js';
import type { AdapterHost, ChatAdapter } from '../adapter.js';
import { DingtalkApi } from './api.js';
import { commandIn } from './messages.js';
import { deliver, fits } from './replies.js';
import type { DingtalkSettings } from './settings.js';
import { holdStream } from './stream.js';
import { answerWebhook } from './webhook.js';

export function createAdapter(settings: DingtalkSettings, host: AdapterHost): ChatAdapter {
  const api = new DingtalkApi(settings);
  const handle = async (payload: JsonObject): Promise<void> => {
    const command = commandIn(payload, settings.client_id);
    if (command) await host.receive(command);
  };
  return {
    fits,
    deliver: (address, message) => deliver(api, host.log, address, message),
    ...(settings.mode === 'webhook'
      ? { webhook: (request) => answerWebhook(request, { secret: settings.client_secret, api, host, handle }) }
      : { connect: (signal) => holdStream(api, handle, host.log, signal) }),
  };
}
