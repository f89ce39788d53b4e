import { createDecipheriv, createHash, hash } from 'node:crypto';
import { HOUR_MS } from '../../../../core/durations.js';
import type { JsonObject } from '../../../../core/json.js';
import type { WebhookAnswer, WebhookRequest } from '../adapter.js';
import { parseObject } from '../platform-request.js';
import { isFresh, isSameSecret } from '../signature.js';
import { CLICK, type EventHandler, readHeader } from './events.js';

/** Feishu tries an event again for a little over seven hours. It never repeats a click. */
const REDELIVERY_MS = 8 * HOUR_MS;
const CLOCK_SKEW_MS = 5 * 60_000;
const IV_BYTES = 16;

export async function answerWebhook(
  request: WebhookRequest,
  { appId, encryptKey }: { appId: string; encryptKey: string },
  handle: EventHandler,
): Promise<WebhookAnswer> {
  const isSigned = request.headers['x-lark-signature'] !== undefined;
  if (isSigned && !isSignedWith(encryptKey, request)) {
    return { refused: 401, reason: 'The signature is wrong. Check encrypt_key.' };
  }
  const payload = decrypt(request.body, encryptKey);
  // The check of the address comes unsigned. That it decrypts shows who sent it, and it runs nothing.
  if (payload.type === 'url_verification' && typeof payload.challenge === 'string') {
    return { json: { challenge: payload.challenge } };
  }
  if (!isSigned) return { refused: 401, reason: 'The request is not signed. Give the app the key in encrypt_key.' };

  const header = readHeader(payload);
  if (!header) return { refused: 400, reason: 'The body is not an encrypted event of version 2.0.' };
  if (header.app_id !== appId) return { refused: 401, reason: 'The event is for another app. Check app_id.' };
  const maxAgeMs = header.event_type === CLICK ? CLOCK_SKEW_MS : REDELIVERY_MS;
  const isRecent = (at: number): boolean => isFresh(at, at < Date.now() ? maxAgeMs : CLOCK_SKEW_MS);
  // The time in the body is signed too, and stands alone where the header is not in seconds.
  const stamp = String(request.headers['x-lark-request-timestamp']);
  if (!isRecent(header.create_time) || (/^\d{1,10}$/.test(stamp) && !isRecent(Number(stamp) * 1000))) {
    return { refused: 401, reason: "The request is too old, or this machine's clock is wrong." };
  }
  return { json: await handle(payload) };
}

function isSignedWith(encryptKey: string, { headers, body }: WebhookRequest): boolean {
  const start = [headers['x-lark-request-timestamp'], headers['x-lark-request-nonce'], encryptKey].join('');
  return isSameSecret(headers['x-lark-signature'], createHash('sha256').update(start).update(body).digest('hex'));
}

/** Empty where it fails. Anyone can reach this, so bad padding takes no path of its own that would serve as an oracle. */
function decrypt(body: Buffer, encryptKey: string): JsonObject {
  const { encrypt } = parseObject(body.toString());
  const bytes = Buffer.from(typeof encrypt === 'string' ? encrypt : '', 'base64');
  if (bytes.length <= IV_BYTES) return {};
  const key = hash('sha256', encryptKey, 'buffer');
  const cipher = createDecipheriv('aes-256-cbc', key, bytes.subarray(0, IV_BYTES)).setAutoPadding(false);
  const padded = cipher.update(bytes.subarray(IV_BYTES));
  return parseObject(padded.toString('utf8', 0, padded.length - (padded.at(-1) ?? 0)));
}
