import { createHmac, hash } from 'node:crypto';
import type { JsonObject } from '../../../../core/json.js';
import type { AdapterHost, WebhookAnswer, WebhookRequest } from '../adapter.js';
import { parseObject } from '../platform-request.js';
import { isFresh, isSameSecret } from '../signature.js';
import type { DingtalkApi } from './api.js';

/** DingTalk allows an hour, all of which a copied signature could use. */
const WINDOW_MS = 60_000;

interface Receiver {
  secret: string;
  api: DingtalkApi;
  host: AdapterHost;
  handle: (payload: JsonObject) => Promise<void>;
}

/** DingTalk signs only the timestamp, so each signature is accepted only with the first body that used it. */
export async function answerWebhook(
  { headers: { timestamp, sign }, body }: WebhookRequest,
  { secret, api, host, handle }: Receiver,
): Promise<WebhookAnswer> {
  const expected = createHmac('sha256', secret)
    .update(`${String(timestamp)}\n${secret}`)
    .digest('base64');
  if (!isSameSecret(sign, expected)) return { refused: 401, reason: 'The signature is wrong. Check client_secret.' };
  if (!isFresh(Number(timestamp), WINDOW_MS)) {
    return { refused: 401, reason: "The request is too old, or this machine's clock is wrong." };
  }
  // Before the body is read: one that is then dropped must use up its signature too.
  if (!(await host.bindSignature(expected, hash('sha256', body)))) {
    return { refused: 401, reason: 'The signature came with another message before.' };
  }
  const payload = parseObject(body.toString());
  if (typeof payload.sessionWebhook === 'string' && !api.isSession(payload.sessionWebhook)) {
    return { refused: 400, reason: "sessionWebhook is on neither DingTalk's own hosts nor api_base_url." };
  }
  await handle(payload);
  return { json: {} };
}
