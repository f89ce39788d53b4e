import type { JsonObject } from '../../../../core/json.js';
import type { ChatMessage, Delivery, ReplyRoute } from '../adapter.js';
import { deliveryByStatus, isPlatformUrl, type PlatformReply, postToPlatform } from '../platform-request.js';
import { callApi, errorCode, slackHosts } from './hosts.js';
import { toContent, toReply } from './message.js';
import type { SlackSettings } from './settings.js';

/** `channel` is where the bot itself may post. A person's id there means a direct message. */
type Address = { channel: string; url?: string; urlExpiresAt?: number };

const URL_LIFE_MS = 30 * 60_000;
const URL_POSTS = 5;
const SPENT_URL = new Set(['used_url', 'expired_url']);
const PASSING_ERRORS = new Set([
  'ratelimited',
  'rate_limited',
  'internal_error',
  'fatal_error',
  'service_unavailable',
  'request_timeout',
]);

/** With a bot token, a reply that its URL cannot take goes to the person directly, so the URL's limits do not end it. */
export function replyRoute(settings: SlackSettings, user: string, url: string): ReplyRoute | undefined {
  const expiresAt = Date.now() + URL_LIFE_MS;
  const usable = isPlatformUrl(url, slackHosts(settings));
  const address: Address = { channel: user, ...(usable && { url, urlExpiresAt: expiresAt }) };
  if (settings.bot_token !== undefined) return { address };
  return usable ? { address, expiresAt, maxPosts: URL_POSTS } : undefined;
}

export async function deliver(settings: SlackSettings, address: JsonObject, message: ChatMessage): Promise<Delivery> {
  const { channel, url, urlExpiresAt = 0 } = address as Address;
  if (url !== undefined && Date.now() < urlExpiresAt) {
    // After a click, Slack would otherwise put this in place of the message that everyone sees.
    const json = { ...toReply(message), replace_original: false };
    const reply = await postToPlatform(url, slackHosts(settings), { json });
    if (reply.status !== 404 && !SPENT_URL.has(errorCode(reply) ?? '')) return outcomeOf(reply);
  }
  if (settings.bot_token === undefined) {
    return { outcome: 'refused', reason: 'the reply URL is spent, and there is no bot_token for a direct message' };
  }
  return outcomeOf(await callApi(settings, 'chat.postMessage', settings.bot_token, { channel, ...toContent(message) }));
}

/** Slack reports most errors under status 200. */
function outcomeOf(reply: PlatformReply): Delivery {
  const byStatus = deliveryByStatus(reply);
  const code = errorCode(reply);
  if (byStatus.outcome === 'retry' || (code === undefined && reply.json.ok !== false)) return byStatus;
  const reason = `Slack answered ${code ?? 'with an error'}`;
  return PASSING_ERRORS.has(code ?? '') ? { outcome: 'retry', reason } : { outcome: 'refused', reason };
}
