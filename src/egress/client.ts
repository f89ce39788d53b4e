import type { Dispatcher, Response } from 'undici';
import type { ConnectOptions } from './connect.js';

export type { Response };
export type StreamedResponse = Dispatcher.ResponseData;

export interface RequestOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array | URLSearchParams | null;
  /** The only time limit. It also covers reading the answer. */
  signal: AbortSignal;
  /** Off by default, since a redirect would take credentials to an address that nobody configured. */
  followRedirects?: boolean;
}

/**
 * The HTTP client for Skillyard's own requests, to addresses that the operator chose. It honours the proxy variables,
 * and loads undici when first used. Skills' traffic goes through `dial`, which also checks each address.
 */
export class HttpClient {
  readonly #options: ConnectOptions;
  #dispatcher: Promise<Dispatcher> | undefined;

  constructor(options: ConnectOptions = {}) {
    this.#options = options;
  }

  /** Behaves as `fetch` does: when the network fails, the error's `cause` has the code. */
  async request(url: string | URL, { followRedirects, ...init }: RequestOptions): Promise<Response> {
    const [{ fetch }, dispatcher] = await Promise.all([loadUndici(), this.#open()]);
    return fetch(url, { ...init, redirect: followRedirects ? 'follow' : 'manual', dispatcher });
  }

  /** Sends the path and headers exactly as given, and gives the answer's bytes undecoded, as a Node stream. */
  async stream(options: Dispatcher.RequestOptions): Promise<StreamedResponse> {
    const response = await (await this.#open()).request(options);
    // A body that fails, or is destroyed, before it is read must not end the process. Its reader still gets the error.
    response.body.on('error', () => {});
    return response;
  }

  #open(): Promise<Dispatcher> {
    return (this.#dispatcher ??= Promise.all([loadUndici(), import('./connect.js')]).then(
      ([{ Agent }, { connectTo }]) =>
        new Agent({
          headersTimeout: 0,
          bodyTimeout: 0,
          connect: ({ protocol, hostname, port }, done) => {
            const secure = protocol === 'https:';
            connectTo({ host: hostname, port: Number(port) || (secure ? 443 : 80), secure }, this.#options).then(
              (socket) => done(null, socket),
              (error: Error) => done(error, null),
            );
          },
        }),
    ));
  }
}

/** Shared by all who need no options of their own. Its idle connections keep no process alive. */
export const httpClient = new HttpClient();

function loadUndici(): Promise<typeof import('undici')> {
  // The first copy of undici to load serves the global `fetch`. This loads Node's own, which an embedding program expects.
  Reflect.get(globalThis, 'Headers');
  return import('undici');
}

/** Stops reading once past `maxBytes`, so a longer result means that the body was too long. */
export async function readBody({ body }: Response, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    chunks.push(chunk);
    if ((bytes += chunk.length) > maxBytes) break;
  }
  return Buffer.concat(chunks);
}

/** The wait that an answer asks for, in milliseconds, in seconds or as a date. It is 0 if there is none. */
export function retryAfterMs({ headers }: Pick<Response, 'headers'>, header = 'retry-after'): number {
  const exactMs = Number(headers.get('retry-after-ms'));
  if (exactMs > 0) return Math.ceil(exactMs);
  const wait = headers.get(header) ?? '';
  return Math.max(Number.isNaN(Number(wait)) ? Date.parse(wait) - Date.now() : Number(wait) * 1000, 0) || 0;
}

/** Says why a request failed, without the error's message, which may quote the address or a header. */
export function failureCode(error: unknown): string {
  const { name, cause } = error as Error & { cause?: { code?: string } };
  return cause?.code ?? name;
}
