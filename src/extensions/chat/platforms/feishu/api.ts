import { isObject } from '../../../../core/json.js';
import type { Delivery } from '../adapter.js';
import { Cached } from '../cached.js';
import { deliveryByStatus, type PlatformReply, postToPlatform, RequestFailed } from '../platform-request.js';
import type { FeishuSettings } from './settings.js';

const BAD_TOKEN = new Set<unknown>([99991661, 99991663]);
const TOO_FAST = new Set<unknown>([99991400, 230020]);

export function baseUrlOf({ api_base_url }: FeishuSettings): string {
  return api_base_url ?? 'https://open.feishu.cn';
}

/** Feishu's API, as the app's bot. */
export class FeishuApi {
  readonly #settings: FeishuSettings;

  readonly #token = new Cached(async () => {
    const { app_id, app_secret } = this.#settings;
    const reply = await this.#request('/auth/v3/tenant_access_token/internal', { json: { app_id, app_secret } });
    const { tenant_access_token: value, expire } = reply.json;
    if (typeof value === 'string') return { value, lifeMs: Number(expire) * 1000 };
    // A later try may find the settings mended.
    throw new RequestFailed('retry', `Feishu gave no token (${codeOf(reply)}): check app_id and app_secret`);
  });

  readonly #botId = new Cached(async () => {
    const reply = await this.#authorised('/bot/v3/info', { method: 'GET' });
    const { bot } = reply.json;
    if (isObject(bot) && typeof bot.open_id === 'string') return { value: bot.open_id, lifeMs: Infinity };
    throw new RequestFailed('retry', `Feishu did not name the bot (${codeOf(reply)}): add the Bot feature to the app`);
  });

  constructor(settings: FeishuSettings) {
    this.#settings = settings;
  }

  /** The open id by which people mention this bot. */
  botId(): Promise<string> {
    return this.#botId.get();
  }

  async post(path: string, json: object): Promise<Delivery> {
    const reply = await this.#authorised(path, { json });
    const { code } = reply.json;
    if (code === 0) return { outcome: 'done' };
    const reason = `Feishu answered ${codeOf(reply)}`;
    const byStatus = deliveryByStatus(reply, 'x-ogw-ratelimit-reset');
    if (byStatus.outcome === 'retry') return { ...byStatus, reason };
    if (TOO_FAST.has(code)) return { outcome: 'retry', reason, afterMs: 1000 };
    return { outcome: BAD_TOKEN.has(code) || code === undefined ? 'retry' : 'refused', reason };
  }

  /** A token can be revoked before its time, so one that is turned down is replaced, once. */
  async #authorised(path: string, request: Request, isLastTry = false): Promise<PlatformReply> {
    const token = await this.#token.get();
    const reply = await this.#request(path, { ...request, headers: { authorization: `Bearer ${token}` } });
    if (!BAD_TOKEN.has(reply.json.code)) return reply;
    this.#token.forget(token);
    return isLastTry ? reply : this.#authorised(path, request, true);
  }

  #request(path: string, request: Request): Promise<PlatformReply> {
    const baseUrl = baseUrlOf(this.#settings);
    return postToPlatform(`${baseUrl}/open-apis${path}`, { hosts: [], baseUrl }, request);
  }
}

type Request = Parameters<typeof postToPlatform>[2];

function codeOf({ status, json: { code } }: PlatformReply): string {
  return typeof code === 'number' ? `code ${code}` : `status ${status}`;
}
