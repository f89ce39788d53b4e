import { isProtectedUrl } from '../../config/protected-url.js';
import { ERROR_CODES, type ErrorBody, messageOf, SkillError } from '../../core/errors.js';
import { httpClient, readBody } from '../../egress/client.js';

export const URL_VARIABLE = 'SKILLYARD_MARKET_URL';
const TOKEN_VARIABLE = 'SKILLYARD_MARKET_TOKEN';

const TIMEOUT_MS = 300_000;
/** The view of a file holds two versions of it, and their difference. */
const MAX_ANSWER_BYTES = 256 * 1024 * 1024;

/** The one spelling of a marketplace's address. No message repeats a bad one, which may hold a token. */
export function marketUrl(text: string): string {
  const url = isProtectedUrl(text.trim()) ? new URL(text.trim()) : undefined;
  if (url && !url.username && !url.password && !url.search) return url.origin + url.pathname.replace(/\/+$/, '');
  throw new SkillError(
    'INVALID_INPUT',
    `A marketplace's URL is https://HOST, or http:// on loopback, with no token in it. The token goes in ${TOKEN_VARIABLE}.`,
  );
}

/** Talks to the marketplace of a server, with the token from the environment. */
export class MarketClient {
  readonly url: string;
  readonly #token: string;

  constructor(url: string) {
    this.url = marketUrl(url);
    this.#token = process.env[TOKEN_VARIABLE]?.trim() ?? '';
    if (!/^[ -~]+$/.test(this.#token))
      throw new SkillError('UNAUTHENTICATED', `Set ${TOKEN_VARIABLE} to a token of ${this.url}.`);
  }

  /** With a body, it is a POST. */
  async json<Answer>(path: string, query: object = {}, body?: object): Promise<Answer> {
    const given = Object.entries(query).flatMap(([key, value]): [string, string][] =>
      value === undefined ? [] : [[key, String(value)]],
    );
    const sent = body instanceof Uint8Array ? body : body && JSON.stringify(body);
    const answer = parse(await this.bytes(`${path}?${String(new URLSearchParams(given))}`, MAX_ANSWER_BYTES, sent));
    if (answer) return answer as Answer;
    throw this.#stranger('with no JSON');
  }

  async bytes(path: string, maxBytes: number, body?: Uint8Array | string): Promise<Buffer> {
    const type = typeof body === 'string' ? 'application/json' : 'application/gzip';
    try {
      const response = await httpClient.request(`${this.url}/v1/market${path}`, {
        headers: { authorization: `Bearer ${this.#token}`, ...(body !== undefined && { 'content-type': type }) },
        ...(body !== undefined && { method: 'POST', body }),
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const bytes = await readBody(response, maxBytes);
      if (bytes.length > maxBytes)
        throw new SkillError('TOO_LARGE', `${this.url} sent more than the limit of ${maxBytes} bytes.`);
      if (response.ok) return bytes;
      const { code, message } = (parse(bytes) as { error?: ErrorBody } | undefined)?.error ?? {};
      if (!code || !ERROR_CODES.includes(code)) throw this.#stranger(`with status ${response.status}`);
      throw new SkillError(code, String(message));
    } catch (error) {
      if (error instanceof SkillError) throw error;
      const cause = messageOf((error as Error).cause ?? error);
      throw new SkillError(
        'STORE_UNAVAILABLE',
        `${this.url} cannot be reached: ${cause}. Check the URL and the server.`,
      );
    }
  }

  #stranger(how: string): SkillError {
    return new SkillError('INVALID_INPUT', `${this.url} answered ${how}. Give the URL of a Skillyard server itself.`);
  }
}

function parse(bytes: Buffer): unknown {
  try {
    return JSON.parse(String(bytes));
  } catch {
    return undefined;
  }
}
