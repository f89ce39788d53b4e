import { isObject, type JsonObject } from '../../../core/json.js';
import { failureCode, httpClient, type Response, readBody, retryAfterMs } from '../../../egress/client.js';
import type { Delivery } from './adapter.js';

/** Where an adapter may send anything. */
export interface PlatformHosts {
  /** Exact names, reached over HTTPS on its usual port. */
  hosts: readonly string[];
  /** The operator's `api_base_url`, whose origin is allowed too. */
  baseUrl: string | undefined;
}

export interface PlatformReply {
  status: number;
  headers: Response['headers'];
  text: string;
  /** Empty unless the body is a JSON object. */
  json: JsonObject;
}

/** The message names no address. A `deliver` may let it pass: the gateway takes `delivery` for the outcome. */
export class RequestFailed extends Error {
  readonly delivery: Delivery;

  constructor(outcome: 'retry' | 'refused', reason: string) {
    super(reason);
    this.delivery = { outcome, reason };
  }
}

const TIMEOUT_MS = 10_000;
const MAX_REPLY_BYTES = 256 * 1024;

export function isPlatformUrl(address: string, { hosts, baseUrl }: PlatformHosts): boolean {
  if (!URL.parse(address)) return false;
  const { origin, protocol, host, username, password } = new URL(address);
  if (username !== '' || password !== '' || !/^https?:$/.test(protocol)) return false;
  return (
    (protocol === 'https:' && hosts.includes(host)) || (baseUrl !== undefined && origin === new URL(baseUrl).origin)
  );
}

/** No platform promises the names of its socket servers, so any name under its `domains` counts. */
export function isPlatformSocket(address: string, domains: readonly string[], baseUrl: string | undefined): boolean {
  if (!/^wss?:/.test(address) || !URL.parse(address)) return false;
  const { hostname } = new URL(address);
  const hosts = domains.some((domain) => hostname.endsWith(`.${domain}`)) ? [hostname] : [];
  return isPlatformUrl(address.replace(/^ws/, 'http'), { hosts, baseUrl });
}

/** Posts JSON to an allowed host, follows no redirect and reads a bounded reply. Rejects only with `RequestFailed`. */
export async function postToPlatform(
  address: string,
  allowed: PlatformHosts,
  { json, headers, method = 'POST' }: { json?: object; headers?: Record<string, string>; method?: string },
): Promise<PlatformReply> {
  if (!isPlatformUrl(address, allowed)) {
    throw new RequestFailed('refused', "the address is on neither the platform's own hosts nor api_base_url");
  }
  try {
    const response = await httpClient.request(address, {
      method,
      headers: { 'content-type': 'application/json; charset=utf-8', ...headers },
      body: json ? JSON.stringify(json) : null,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const text = (await readBody(response, MAX_REPLY_BYTES)).toString('utf8', 0, MAX_REPLY_BYTES);
    return { status: response.status, headers: response.headers, text, json: parseObject(text) };
  } catch (error) {
    throw new RequestFailed('retry', `the platform did not answer (${failureCode(error)})`);
  }
}

/** What the status alone says. A platform that reports errors under 200 needs a look at the body too. */
export function deliveryByStatus({ status, headers }: PlatformReply, waitHeader = 'retry-after'): Delivery {
  if (status >= 200 && status < 300) return { outcome: 'done' };
  const reason = `the platform answered ${status}`;
  if (status !== 408 && status !== 429 && status < 500) return { outcome: 'refused', reason };
  return { outcome: 'retry', reason, afterMs: retryAfterMs({ headers }, waitHeader) || undefined };
}

/** Empty unless the text is a JSON object. */
export function parseObject(text: string): JsonObject {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? (value as JsonObject) : {};
  } catch {
    return {};
  }
}
