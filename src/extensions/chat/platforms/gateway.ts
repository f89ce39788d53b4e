import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { backoff } from '../../../core/backoff.js';
import { messageOf } from '../../../core/errors.js';
import type { Log } from '../../../core/log.js';
import type { Outlet } from '../message.js';
import type { ChatProcessor } from '../processor.js';
import type { PlatformSettings } from '../settings.js';
import type { AdapterHost, ChatAdapter, Delivery, WebhookAnswer, WebhookRequest } from './adapter.js';
import type { ChatPlatform } from './names.js';
import { RequestFailed } from './platform-request.js';
import { loadAdapter } from './registry.js';

type AnySettings = PlatformSettings[ChatPlatform];

const RECONNECTS = { firstMs: 250, maxMs: 30_000, jitter: -0.5 };
/** A connection that lasted this long counts as healthy, so the reconnect backoff is reset. */
const STEADY_MS = 30_000;
const CLOSING_MS = 3000;
/** Anyone can send a forged request, and must not be able to fill the log. */
const REFUSALS_LOGGED_EVERY_MS = 10_000;

interface GatewayOptions {
  platform: ChatPlatform;
  settings: AnySettings;
  adapter: ChatAdapter;
  receiving: Set<Promise<unknown>>;
  log: Log;
}

/** Joins one platform's adapter to the processor, for as long as that platform's settings stand. */
export class Gateway {
  readonly #parts: GatewayOptions;
  readonly #stop = new AbortController();
  #connected: Promise<void> | undefined;
  #quietUntil = 0;

  /** A platform that cannot be set up is logged, and leaves the others serving. */
  static async open(
    platform: ChatPlatform,
    settings: AnySettings,
    processor: ChatProcessor,
    log: Log,
  ): Promise<Gateway | undefined> {
    const receiving = new Set<Promise<unknown>>();
    const receive: AdapterHost['receive'] = (incoming) => {
      const received = processor.receive(platform, incoming).finally(() => receiving.delete(received));
      receiving.add(received);
      return received;
    };
    try {
      const host = { receive, bindSignature: processor.bindSignature.bind(processor), dir: processor.dir, log };
      const adapter = await loadAdapter(platform, settings, host);
      return new Gateway({ platform, settings, adapter, receiving, log });
    } catch (error) {
      log({ level: 'error', message: `Chat on ${platform} is off: ${messageOf(error)}` });
      return undefined;
    }
  }

  private constructor(parts: GatewayOptions) {
    this.#parts = parts;
  }

  get takesWebhooks(): boolean {
    return this.#parts.adapter.webhook !== undefined;
  }

  get outlet(): Outlet {
    const { adapter } = this.#parts;
    const deliver = adapter.deliver?.bind(adapter);
    const channelAddress = adapter.channelAddress?.bind(adapter);
    return {
      fits: (message) => adapter.fits(message),
      ...(deliver && { deliver: (...post) => (async () => deliver(...post))().catch(asDelivery) }),
      ...(channelAddress && { channelAddress }),
    };
  }

  /** Who may do what is read for each message, so a change to that drops no connection. */
  suits(settings: AnySettings): boolean {
    const rest = ({ users: _users, default_role: _role, ...others }: AnySettings): object => others;
    return isDeepStrictEqual(rest(settings), rest(this.#parts.settings));
  }

  async answer(request: WebhookRequest): Promise<WebhookAnswer> {
    const { adapter, platform, log } = this.#parts;
    const answer = (await adapter.webhook?.(request)) ?? {};
    if ('refused' in answer && Date.now() >= this.#quietUntil) {
      this.#quietUntil = Date.now() + REFUSALS_LOGGED_EVERY_MS;
      log({ level: 'warn', message: `A request to /chat/${platform} was refused: ${answer.reason}` });
    }
    return answer;
  }

  connect(): void {
    const { adapter, platform, log } = this.#parts;
    if (this.takesWebhooks) log({ level: 'info', message: `Taking chat's webhooks at /chat/${platform}.` });
    if (adapter.connect) this.#connected = this.#stayConnected();
  }

  /** Lets the acknowledgements that are on their way leave first. */
  async disconnect(): Promise<void> {
    if (!this.#connected) return;
    await Promise.allSettled(this.#parts.receiving);
    await nextTurn();
    this.#stop.abort();
    await Promise.race([this.#connected, sleep(CLOSING_MS, undefined, { ref: false })]);
  }

  async #stayConnected(): Promise<void> {
    const { adapter, platform, log } = this.#parts;
    const { signal } = this.#stop;
    for (let failures = 1; !signal.aborted; failures++) {
      const startedAt = performance.now();
      const failure = await (async () => adapter.connect?.(signal))().then(() => undefined, messageOf);
      if (signal.aborted) return;
      if (performance.now() - startedAt > STEADY_MS) failures = 1;
      const message = `The connection to ${platform} ended, and is being opened again${failure ? `: ${failure}` : '.'}`;
      log({ level: failure ? 'warn' : 'info', message });
      await sleep(backoff(RECONNECTS, failures), undefined, { signal }).catch(() => {});
    }
  }
}

/** Any other error's words might quote a reply address. */
function asDelivery(error: unknown): Delivery {
  if (error instanceof RequestFailed) return error.delivery;
  return { outcome: 'retry', reason: `the adapter failed (${error instanceof Error ? error.name : typeof error})` };
}
