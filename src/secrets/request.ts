import { messageOf } from '../core/errors.js';
import { isObject } from '../core/json.js';
import { httpClient, type RequestOptions } from '../egress/client.js';

export const TIMEOUT_MS = 10_000;

/** A body that is no JSON object counts as empty. */
export async function requestJson(
  url: string,
  init: Omit<RequestOptions, 'signal'>,
): Promise<{ status: number; body: Record<string, unknown> }> {
  const response = await httpClient
    .request(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) })
    .catch((error: Error) => {
      // Any other error is about the request itself, and quotes its headers or URL.
      const cause = error.cause ? messageOf(error.cause) : error.name;
      throw new Error(`${new URL(url).host} could not be asked (${cause}).`);
    });
  const body: unknown = await response.json().catch(() => undefined);
  return { status: response.status, body: isObject(body) ? body : {} };
}
