import { readFileSync } from 'node:fs';
import { unescape } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { backoff } from '../../core/backoff.js';
import { messageOf } from '../../core/errors.js';
import type { Log } from '../../core/log.js';
import { failureCode, HttpClient, readBody, retryAfterMs } from '../../egress/client.js';
import {
  ExportResultCode,
  JsonTraceSerializer,
  ProtobufTraceSerializer,
  parseKeyPairsIntoRecord,
  type ReadableSpan,
  type SpanExporter,
} from '../../vendor/opentelemetry.js';
import type { Protocol } from './open-tracing.js';

const ENCODINGS = {
  'http/json': { type: 'application/json', serializer: JsonTraceSerializer },
  'http/protobuf': { type: 'application/x-protobuf', serializer: ProtobufTraceSerializer },
};
const RETRIES = { firstMs: 1000, factor: 1.5, maxMs: 5000, jitter: -0.2 };
/** The statuses after which OTLP lets a client send again. */
const RETRYABLE = [429, 502, 503, 504];
const MAX_REPLY_BYTES = 64 * 1024;

interface Failure {
  reason: string;
  /** Set where the same request may succeed later: the least wait that the collector asked for. */
  retryAfterMs?: number;
}

/** Sends spans over OTLP/HTTP, as the standard `OTEL_EXPORTER_OTLP_*` variables say. */
export class OtlpExporter implements SpanExporter {
  readonly #url = tracesUrl();
  readonly #gzip = setting('COMPRESSION') === 'gzip';
  readonly #pending = new Set<Promise<void>>();
  readonly #encoding: (typeof ENCODINGS)[Protocol];
  readonly #headers: Record<string, string>;
  readonly #timeoutMs: number;
  readonly #client: HttpClient;
  readonly #log: Log;
  #failing = false;

  constructor(protocol: Protocol, defaultTimeoutMs: number, log: Log) {
    this.#log = log;
    this.#encoding = ENCODINGS[protocol];
    const timeoutMs = Math.ceil(Number(setting('TIMEOUT')));
    this.#timeoutMs = timeoutMs > 0 && timeoutMs < 2 ** 31 ? timeoutMs : defaultTimeoutMs;
    this.#headers = {
      ...takeCredentials(this.#url),
      ...headersIn('HEADERS'),
      ...headersIn('TRACES_HEADERS'),
      'content-type': this.#encoding.type,
      ...(this.#gzip && { 'content-encoding': 'gzip' }),
    };
    const [ca, cert, key] = ['CERTIFICATE', 'CLIENT_CERTIFICATE', 'CLIENT_KEY'].map((name) => fileIn(name, log));
    this.#client = new HttpClient({ connectMs: this.#timeoutMs, tls: { ca, cert, key } });
  }

  export(spans: ReadableSpan[], done: Parameters<SpanExporter['export']>[1]): void {
    const sending = this.#send(spans)
      .catch((error: unknown): Failure => ({ reason: messageOf(error) }))
      .then((failure) => {
        this.#pending.delete(sending);
        if (failure && !this.#failing) {
          const advice = 'Check OTEL_EXPORTER_OTLP_ENDPOINT, _PROTOCOL and _HEADERS.';
          const message = `Spans are being lost, since they cannot be sent (${failure.reason}). ${advice}`;
          this.#log({ level: 'warn', message });
        }
        this.#failing = failure !== undefined;
        done({ code: failure ? ExportResultCode.FAILED : ExportResultCode.SUCCESS });
      });
    this.#pending.add(sending);
  }

  async shutdown(): Promise<void> {
    await Promise.all(this.#pending);
  }

  async #send(spans: ReadableSpan[]): Promise<Failure | undefined> {
    const bytes = this.#encoding.serializer.serializeRequest(spans) as Uint8Array;
    const body = this.#gzip ? await promisify(gzip)(bytes) : bytes;
    const deadline = performance.now() + this.#timeoutMs;
    const signal = AbortSignal.timeout(this.#timeoutMs);
    for (let attempt = 1; ; attempt++) {
      const failure = await this.#post(body, signal);
      const waitMs = Math.max(backoff(RETRIES, attempt), failure?.retryAfterMs ?? Infinity);
      if (performance.now() + waitMs >= deadline) return failure;
      await sleep(waitMs);
    }
  }

  async #post(body: Uint8Array, signal: AbortSignal): Promise<Failure | undefined> {
    try {
      const response = await this.#client.request(this.#url, { method: 'POST', headers: this.#headers, body, signal });
      // Read only so that the connection can be used again.
      await readBody(response, MAX_REPLY_BYTES).catch(() => {});
      if (response.ok) return undefined;
      const reason = response.statusText || `HTTP ${response.status}`;
      return RETRYABLE.includes(response.status) ? { reason, retryAfterMs: retryAfterMs(response) } : { reason };
    } catch (error) {
      return { reason: failureCode(error), retryAfterMs: 0 };
    }
  }
}

function variable(name: string): string | undefined {
  return process.env[`OTEL_EXPORTER_OTLP_${name}`]?.trim() || undefined;
}

/** The variable for traces wins over the general one. */
function setting(name: string): string | undefined {
  return variable(`TRACES_${name}`) ?? variable(name);
}

function tracesUrl(): URL {
  const base = variable('ENDPOINT') ?? 'http://localhost:4318';
  return new URL(variable('TRACES_ENDPOINT') ?? `${base.replace(/\/$/, '')}/v1/traces`);
}

/** Moves a user and password from the URL, where the client refuses them, to a header. */
function takeCredentials(url: URL): Record<string, string> {
  if (!url.username && !url.password) return {};
  const credentials = Buffer.from(unescape(`${url.username}:${url.password}`)).toString('base64');
  url.username = url.password = '';
  return { authorization: `Basic ${credentials}` };
}

function headersIn(name: string): Record<string, string> {
  const pairs = Object.entries(parseKeyPairsIntoRecord(variable(name)));
  return Object.fromEntries(pairs.map(([header, value]) => [header.toLowerCase(), value]));
}

function fileIn(name: string, log: Log): Buffer | undefined {
  const path = setting(name);
  try {
    return path === undefined ? undefined : readFileSync(path);
  } catch (error) {
    log({ level: 'warn', message: `OTEL_EXPORTER_OTLP_${name} cannot be read: ${messageOf(error)}` });
    return undefined;
  }
}
