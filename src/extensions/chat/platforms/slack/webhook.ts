import { createHmac } from 'node:crypto';
import type { AdapterHost, WebhookAnswer, WebhookRequest } from '../adapter.js';
import { parseObject } from '../platform-request.js';
import { isFresh, isSameSecret } from '../signature.js';
import { readClick, readCommand } from './incoming.js';
import { toReply } from './message.js';
import type { SlackSettings } from './settings.js';

const FRESH_MS = 5 * 60_000;
const SSL_CHECK = /(?:^|&)ssl_check=1(?:&|$)/;

export function createWebhook(
  settings: SlackSettings,
  secret: string,
  host: AdapterHost,
): (request: WebhookRequest) => Promise<WebhookAnswer> {
  return async ({ headers, body }) => {
    const text = body.toString();
    // Slack's probe of the certificate may come unsigned. Its answer is empty, and nothing runs.
    if (SSL_CHECK.test(text)) return {};

    const timestamp = String(headers['x-slack-request-timestamp']);
    const signature = createHmac('sha256', secret).update(`v0:${timestamp}:`).update(body).digest('hex');
    if (!isSameSecret(headers['x-slack-signature'], `v0=${signature}`)) {
      return { refused: 401, reason: 'The signature does not match signing_secret.' };
    }
    if (!isFresh(Number(timestamp) * 1000, FRESH_MS)) {
      return { refused: 401, reason: "The request was not signed within 5 minutes of this server's time." };
    }

    const form = Object.fromEntries(new URLSearchParams(text));
    if (form.payload !== undefined) {
      const click = readClick(settings, parseObject(form.payload));
      if (click) await host.receive(click);
      return {};
    }
    const command = readCommand(settings, form);
    if (!command) return { refused: 400, reason: 'This is neither a slash command nor an interaction.' };
    const reply = await host.receive(command);
    return { json: reply && toReply(reply) };
  };
}
