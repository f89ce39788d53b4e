import { hash } from 'node:crypto';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { backoff } from '../../../core/backoff.js';
import { SkillError } from '../../../core/errors.js';
import { HttpClient, type StreamedResponse } from '../../../egress/client.js';
import { type Credentials, credentialsFor } from './credentials.js';
import type { ObjectStore } from './settings.js';

export interface BucketRequest {
  method: 'GET' | 'PUT' | 'POST' | 'DELETE';
  /** Undefined for a request about the bucket itself. */
  key?: string;
  query?: Record<string, string>;
  headers?: Record<string, string>;
  body?: Buffer;
}

const ATTEMPTS = 3;
const RETRIES = { firstMs: 100, factor: 4, maxMs: 400 };
const CONNECT_MS = 5000;
const SILENCE_MS = 30_000;
const PIECE_BYTES = 256 * 1024;
const CHECK_KEYS = 'Check access_key_id, secret_access_key and region.';
const FIXES: Record<string, string> = {
  AccessDenied: 'Let these credentials read, write and delete objects there, and list and abort multipart uploads.',
  AuthorizationHeaderMalformed: 'Check region.',
  ExpiredToken: 'Renew session_token, and restart the node.',
  InvalidAccessKeyId: CHECK_KEYS,
  NoSuchBucket: 'Create the bucket, or check its name.',
  PermanentRedirect: 'Check region and endpoint.',
  RequestTimeTooSkewed: "Set this machine's clock.",
  SignatureDoesNotMatch: CHECK_KEYS,
};

/** Signed requests to one bucket. It tries again after a passing failure, and follows no redirect. */
export class Bucket {
  readonly #config: ObjectStore;
  readonly #url: URL;
  readonly #credentials: () => Promise<Credentials>;
  readonly #client = new HttpClient({ connectMs: CONNECT_MS });

  /** `dir` is the project's folder, where AWS's package for roles may be installed. */
  constructor(config: ObjectStore, dir: string) {
    const { bucket, endpoint, region, path_style = endpoint !== undefined || bucket.includes('.') } = config;
    this.#config = config;
    this.#credentials = credentialsFor(config, dir);
    this.#url = new URL(endpoint ?? `https://s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`);
    if (path_style) this.#url.pathname = `/${bucket}/`;
    else this.#url.hostname = `${bucket}.${this.#url.hostname}`;
  }

  /** Gives a successful answer, whose body the caller must read or destroy. */
  open(request: BucketRequest): Promise<StreamedResponse> {
    return this.#persist(() => this.#attempt(request));
  }

  /** For a small answer. */
  ask(request: BucketRequest): Promise<{ etag: string | undefined; xml: string }> {
    return this.#persist(async () => {
      const answer = await this.#attempt(request);
      const xml = await text(answer.body).catch((error: unknown) => Promise.reject(this.unreachable(error)));
      // Putting the parts of an upload together can fail after its status has been sent.
      if (xml.includes('<Error>')) throw this.#refusal(500, xml);
      return { etag: answer.headers.etag as string | undefined, xml };
    });
  }

  unreachable(cause: unknown): SkillError {
    const { code = 'no answer' } = cause as NodeJS.ErrnoException;
    return this.failure(`cannot be reached (${code}). Check endpoint, and that the store is running.`, true);
  }

  failure(what: string, retryable = false, details = {}): SkillError {
    const message = `The file store (cluster.files: bucket ${this.#config.bucket} at ${this.#url.host}) ${what}`;
    return new SkillError('STORE_UNAVAILABLE', message, { retryable, details });
  }

  async #persist<Value>(attempt: () => Promise<Value>): Promise<Value> {
    for (let failures = 1; failures < ATTEMPTS; failures++) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof SkillError && error.retryable)) throw error;
      }
      await delay(backoff(RETRIES, failures));
    }
    return attempt();
  }

  async #attempt({
    method,
    key = '',
    query,
    headers,
    body = Buffer.alloc(0),
  }: BucketRequest): Promise<StreamedResponse> {
    const { region } = this.#config;
    const credentials = await this.#credentials().catch(({ name }: Error) => {
      // The message may quote an answer that holds the credentials.
      const fix = 'Give this machine an IAM role, or set access_key_id and secret_access_key.';
      throw this.failure(`has no credentials (${name}). ${fix}`, true);
    });
    const url = this.#url;
    const { default: aws4 } = await import('aws4');
    const pairs = Object.entries(query ?? {}).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
    const signed = aws4.sign(
      {
        service: 's3',
        region,
        method,
        host: url.host,
        path: `${url.pathname}${key}${query ? `?${pairs.join('&')}` : ''}`,
        headers: {
          ...headers,
          ...((method === 'PUT' || method === 'POST') && { 'Content-Length': String(body.length) }),
          'X-Amz-Content-Sha256': hash('sha256', body),
        },
      },
      credentials,
    );
    try {
      const answer = await this.#client.stream({
        origin: url.origin,
        method,
        path: signed.path as string,
        headers: signed.headers as Record<string, string>,
        body: body.length > 0 ? Readable.from(piecesOf(body)) : null,
        headersTimeout: SILENCE_MS,
        bodyTimeout: SILENCE_MS,
      });
      const { statusCode } = answer;
      if (statusCode >= 200 && statusCode < 300) return answer;
      throw this.#refusal(statusCode, await text(answer.body));
    } catch (error) {
      throw error instanceof SkillError ? error : this.unreachable(error);
    }
  }

  /** Only the code is passed on: the rest of an answer repeats the access key and the signature. */
  #refusal(status: number, xml: string): SkillError {
    const code = /<Code>([A-Za-z.]{1,64})<\/Code>/.exec(xml)?.[1] ?? '';
    const passing = status >= 500 || status === 429 || code === 'RequestTimeout';
    const fix = Object.hasOwn(FIXES, code) ? FIXES[code] : passing ? 'Try again later.' : 'Check its settings.';
    return this.failure(`answered ${`${status} ${code}`.trim()}. ${fix}`, passing, { store_code: code });
  }
}

/** Each piece that is sent starts the wait for an answer anew, so that a slow upload does not count as silence. */
function* piecesOf(body: Buffer): Generator<Buffer> {
  for (let at = 0; at < body.length; at += PIECE_BYTES) yield body.subarray(at, at + PIECE_BYTES);
}

/** For a `catch`: treats this S3 error code as "not found". */
export function ignoring(code: string): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof SkillError && error.details.store_code === code) return undefined;
    throw error;
  };
}

/** The text of each such element. Those that are read here hold no markup. */
export function textsOf(xml: string, element: string): string[] {
  return Array.from(xml.matchAll(new RegExp(`<${element}>([^<]+)</${element}>`, 'g')), ([, found]) => found as string);
}
