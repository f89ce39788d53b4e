import { isObject, type JsonObject } from '../../../../core/json.js';
import { requireOptional } from '../../../../core/optional-package.js';
import type { OutboundAgent } from '../../../../egress/connect.js';
import type { AdapterHost } from '../adapter.js';
import { isPlatformSocket, postToPlatform } from '../platform-request.js';
import { baseUrlOf } from './api.js';
import type { EventHandler } from './events.js';
import type { FeishuSettings } from './settings.js';

interface SdkRequest {
  url: string;
  data: object;
}

interface Sdk {
  WSClient: new (
    options: object,
  ) => {
    start(options: { eventDispatcher: { invoke: EventHandler } }): Promise<void>;
    close(options: { force: boolean }): void;
  };
}

const SOCKET_DOMAINS = ['feishu.cn', 'larksuite.com'];
const HANDSHAKE_MS = 10_000;
const PONG_SECONDS = 30;

/** The SDK acknowledges an event once `handle` has resolved, and reports a failure, which Feishu retries, if it rejects. */
export async function holdConnection(
  settings: FeishuSettings,
  host: AdapterHost,
  handle: EventHandler,
  signal: AbortSignal,
): Promise<void> {
  // The SDK would start nothing, and tell nobody.
  if (!/^cli_[\da-f]{16}$/i.test(settings.app_id)) throw new Error('app_id must be cli_ and 16 hexadecimal digits.');
  const sdk = requireOptional<Sdk>('@larksuiteoapi/node-sdk', {
    dir: host.dir,
    purpose: "Feishu's long connection",
  });
  const { OutboundAgent } = await import('../../../../egress/connect.js');
  if (signal.aborted) return;

  const baseUrl = baseUrlOf(settings);
  const agent = new OutboundAgent();
  await new Promise<void>((resolve, reject) => {
    const end = (error?: Error): undefined => {
      signal.removeEventListener('abort', onAbort);
      client.close({ force: true });
      if (error) reject(error);
      else resolve();
    };
    const onAbort = (): void => end();
    const warn = (words: unknown[]): void => host.log({ level: 'warn', message: `Feishu: ${words.join(' ')}` });
    const client = new sdk.WSClient({
      appId: settings.app_id,
      appSecret: settings.app_secret,
      domain: baseUrl,
      agent,
      // The SDK's own client would follow a redirect, with the secret.
      httpInstance: {
        request: async (request: SdkRequest): Promise<JsonObject> =>
          (await askForAddress(request, baseUrl, agent).catch(end)) ?? { code: null, data: {} },
      },
      logger: { error: warn, warn, info() {} },
      handshakeTimeoutMs: HANDSHAKE_MS,
      wsConfig: { pingTimeout: PONG_SECONDS },
      onReady: () => host.log({ level: 'info', message: 'Connected to Feishu.' }),
      onError: end,
      // The gateway connects again sooner than the SDK, which waits for up to two minutes.
      onReconnecting: () => queueMicrotask(() => end(new Error('Feishu closed the connection.'))),
    });
    signal.addEventListener('abort', onAbort);
    client.start({ eventDispatcher: { invoke: handle } }).catch(end);
  });
}

/** The SDK would connect to whatever address it is given. */
async function askForAddress({ url, data }: SdkRequest, baseUrl: string, agent: OutboundAgent): Promise<JsonObject> {
  const { status, json } = await postToPlatform(url, { hosts: [], baseUrl }, { json: data });
  const address = isObject(json.data) ? json.data.URL : undefined;
  if (address && !(typeof address === 'string' && isPlatformSocket(address, SOCKET_DOMAINS, baseUrl))) {
    throw new Error("The connection's address is on neither Feishu's own hosts nor api_base_url.");
  }
  if (typeof address === 'string') agent.forScheme(address);
  return { code: status, data: {}, ...json };
}
