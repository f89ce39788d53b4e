import { createHmac } from 'node:crypto';
import type { AlertChannel } from '../../config/settings/sections/alerts.js';
import { isObject } from '../../core/json.js';
import { failureCode, httpClient, retryAfterMs } from '../../egress/client.js';
import type { Alert } from './alert.js';
import { digestOf } from './wording.js';

const SEND_TIMEOUT_MS = 10_000;
const DINGTALK_BLOCK_MS = 10 * 60_000;
const DINGTALK_TOO_FAST = new Set([130101, 410100]);

interface Post {
  body: string;
  query?: Record<string, string>;
  headers?: Record<string, string>;
}

interface Service {
  /** Between one answer and the next message. */
  gapMs: number;
  /** The most alerts that one message may cover. */
  maxAlerts: number;
  /** Where a service that answers 200 to everything puts its verdict. 0 means accepted. */
  codeField?: string;
  post(alerts: Alert[], secret: string | undefined, now: number): Post;
}

/** Says nothing of the URL or of the answer's text, which may repeat it. */
export interface Refusal {
  reason: string;
  waitMs?: number;
}

export const SERVICES: Record<AlertChannel['type'], Service> = {
  webhook: {
    gapMs: 1000,
    maxAlerts: 100,
    post(alerts, secret, now) {
      const body = JSON.stringify({ text: digestOf(alerts, 4000), alerts });
      if (!secret) return { body };
      const timestamp = seconds(now);
      const signature = `v1=${sign(secret, `${timestamp}.${body}`, 'hex')}`;
      return { body, headers: { 'x-skillyard-timestamp': timestamp, 'x-skillyard-signature': signature } };
    },
  },
  // One message a second.
  slack: {
    gapMs: 1500,
    maxAlerts: 2000,
    post: (alerts) => ({
      body: JSON.stringify({ text: digestOf(alerts, 4000), mrkdwn: false, unfurl_links: false, unfurl_media: false }),
    }),
  },
  // 100 messages a minute.
  feishu: {
    gapMs: 1500,
    maxAlerts: 2000,
    codeField: 'code',
    post(alerts, secret, now) {
      const timestamp = seconds(now);
      // Feishu's scheme uses the text to be signed as the HMAC key, with an empty message.
      const signed = secret && { timestamp, sign: sign(`${timestamp}\n${secret}`, '', 'base64') };
      return { body: JSON.stringify({ ...signed, msg_type: 'text', content: { text: digestOf(alerts, 4000) } }) };
    },
  },
  // 20 messages a minute, for both of these.
  dingtalk: {
    gapMs: 4000,
    maxAlerts: 2000,
    codeField: 'errcode',
    post: (alerts, secret, now) => ({
      body: robotText(digestOf(alerts, 4000)),
      ...(secret && { query: { timestamp: String(now), sign: sign(secret, `${now}\n${secret}`, 'base64') } }),
    }),
  },
  wecom: {
    gapMs: 4000,
    maxAlerts: 2000,
    codeField: 'errcode',
    post: (alerts) => ({ body: robotText(digestOf(alerts, 2048)) }),
  },
};

/** Gives undefined once the service has taken the message. */
export async function send({ type, url, secret }: AlertChannel, alerts: Alert[]): Promise<Refusal | undefined> {
  const service = SERVICES[type];
  const { body, query = {}, headers } = service.post(alerts, secret, Date.now());
  const address = new URL(url);
  for (const [name, value] of Object.entries(query)) address.searchParams.set(name, value);
  try {
    const response = await httpClient.request(address, {
      method: 'POST',
      headers: { 'content-type': 'application/json; charset=utf-8', ...headers },
      body,
      signal: AbortSignal.timeout(SEND_TIMEOUT_MS),
    });
    if (response.ok && service.codeField) return refusalIn(await response.json(), service.codeField);
    await response.body?.cancel();
    if (response.ok) return undefined;
    const waitMs = retryAfterMs(response) || retryAfterMs(response, 'x-ogw-ratelimit-reset');
    return { reason: `HTTP ${response.status}`, waitMs };
  } catch (error) {
    return { reason: error instanceof SyntaxError ? 'the answer is not JSON' : failureCode(error) };
  }
}

function refusalIn(answer: unknown, field: string): Refusal | undefined {
  const code = isObject(answer) ? Number(answer[field]) : Number.NaN;
  if (code === 0) return undefined;
  if (Number.isNaN(code)) return { reason: `the answer has no ${field}` };
  return { reason: `${field} ${code}`, waitMs: DINGTALK_TOO_FAST.has(code) ? DINGTALK_BLOCK_MS : 0 };
}

function robotText(content: string): string {
  return JSON.stringify({ msgtype: 'text', text: { content } });
}

function sign(key: string, message: string, encoding: 'hex' | 'base64'): string {
  return createHmac('sha256', key).update(message).digest(encoding);
}

function seconds(ms: number): string {
  return String(Math.floor(ms / 1000));
}
