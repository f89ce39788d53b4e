import type { Json } from '../../../../core/json.js';
import type { Delivery } from '../adapter.js';
import { Cached } from '../cached.js';
import {
  deliveryByStatus,
  isPlatformSocket,
  isPlatformUrl,
  type PlatformHosts,
  type PlatformReply,
  postToPlatform,
  RequestFailed,
} from '../platform-request.js';
import type { DingtalkSettings } from './settings.js';

export const MESSAGE_TOPIC = '/v1.0/im/bot/messages/get';

const API_URL = 'https://api.dingtalk.com';
const HOSTS = ['api.dingtalk.com', 'oapi.dingtalk.com', 'oapi.dingtalk.io'];
const SOCKET_DOMAINS = ['dingtalk.com', 'dingtalk.io'];
const API_TOO_FAST = /too\.?fast|too\.many|QpsLimit/i;
const SESSION_TOO_FAST = new Set<unknown>([130101, 410100]);
const SESSION_BUSY = -1;
const SESSION_BLOCK_MS = 10 * 60_000;

/** DingTalk's API, as the app's robot. */
export class DingtalkApi {
  readonly #settings: DingtalkSettings;
  readonly #allowed: PlatformHosts;

  readonly #token = new Cached(async () => {
    const { client_id: appKey, client_secret: appSecret } = this.#settings;
    const reply = await this.#request('/v1.0/oauth2/accessToken', { appKey, appSecret });
    const { accessToken: value, expireIn } = reply.json;
    if (typeof value === 'string') return { value, lifeMs: Number(expireIn) * 1000 };
    // A later try may find the settings mended.
    throw new RequestFailed('retry', `DingTalk gave no token (${codeOf(reply)}): check client_id and client_secret`);
  });

  constructor(settings: DingtalkSettings) {
    this.#settings = settings;
    this.#allowed = { hosts: HOSTS, baseUrl: settings.api_base_url };
  }

  /** The path counts too, since anyone can have a custom robot's webhook on the same host. */
  isSession(address: string): boolean {
    return isPlatformUrl(address, this.#allowed) && new URL(address).pathname.endsWith('/robot/sendBySession');
  }

  /** `isDeclined` says that DingTalk surely did not post it, so that another way cannot show it twice. */
  async postToSession(address: string, content: string): Promise<{ delivery: Delivery; isDeclined: boolean }> {
    const reply = await postToPlatform(address, this.#allowed, { json: { msgtype: 'text', text: { content } } });
    const { errcode } = reply.json;
    const byStatus = deliveryByStatus(reply);
    if (byStatus.outcome !== 'done' || !errcode)
      return { delivery: byStatus, isDeclined: byStatus.outcome === 'refused' };
    const reason = `DingTalk answered ${codeOf(reply)}`;
    if (errcode === SESSION_BUSY) return { delivery: { outcome: 'retry', reason }, isDeclined: false };
    const delivery: Delivery = SESSION_TOO_FAST.has(errcode)
      ? { outcome: 'retry', reason, afterMs: SESSION_BLOCK_MS }
      : { outcome: 'refused', reason };
    return { delivery, isDeclined: true };
  }

  async post(path: string, json: object): Promise<Delivery> {
    const token = await this.#token.get();
    const reply = await this.#request(path, json, { 'x-acs-dingtalk-access-token': token });
    const { code, invalidStaffIdList, flowControlledStaffIdList } = reply.json;
    if (isFilled(invalidStaffIdList)) return { outcome: 'refused', reason: 'DingTalk does not know this person' };
    if (isFilled(flowControlledStaffIdList)) return { outcome: 'retry', reason: 'DingTalk asked for fewer messages' };
    const byStatus = deliveryByStatus(reply);
    if (byStatus.outcome === 'done') return byStatus;
    const reason = `DingTalk answered ${codeOf(reply)}`;
    const isBadToken = reply.status === 401 || code === 'InvalidAuthentication';
    if (isBadToken) this.#token.forget(token);
    return isBadToken || API_TOO_FAST.test(reason) ? { outcome: 'retry', reason } : { ...byStatus, reason };
  }

  /** An address that opens one connection of Stream mode, within 90 seconds. */
  async streamAddress(): Promise<string> {
    const { client_id: clientId, client_secret: clientSecret } = this.#settings;
    const subscriptions = [{ type: 'CALLBACK', topic: MESSAGE_TOPIC }];
    const reply = await this.#request('/v1.0/gateway/connections/open', { clientId, clientSecret, subscriptions });
    const { endpoint, ticket } = reply.json;
    if (typeof endpoint !== 'string' || typeof ticket !== 'string' || !URL.parse(endpoint)) {
      throw new Error(`DingTalk opened no stream (${codeOf(reply)}): check client_id and client_secret.`);
    }
    const address = new URL(endpoint);
    if (!isPlatformSocket(endpoint, SOCKET_DOMAINS, this.#settings.api_base_url)) {
      throw new Error("The stream's address is on neither DingTalk's own hosts nor api_base_url.");
    }
    address.searchParams.set('ticket', ticket);
    return address.href;
  }

  #request(path: string, json: object, headers: Record<string, string> = {}): Promise<PlatformReply> {
    const address = `${this.#settings.api_base_url ?? API_URL}${path}`;
    return postToPlatform(address, this.#allowed, { json, headers: { accept: 'application/json', ...headers } });
  }
}

function isFilled(list: Json | undefined): boolean {
  return Array.isArray(list) && list.length > 0;
}

function codeOf({ status, json: { code, errcode } }: PlatformReply): string {
  if (typeof errcode === 'number') return `code ${errcode}`;
  return typeof code === 'string' && /^[\w.]{1,80}$/.test(code) ? `code ${code}` : `status ${status}`;
}
