import type { IncomingHttpHeaders } from 'node:http';
import type { Log } from '../../../core/log.js';
import type { ChatMessage, Incoming, Outlet } from '../message.js';

export type { ButtonClick, ChatMessage, Delivery, Incoming, ReplyRoute, TypedCommand } from '../message.js';

/** What the gateway offers an adapter. */
export interface AdapterHost {
  /**
   * Resolves well within a second, once the message is stored: acknowledge then, and not before. It gives what the
   * acknowledgement must say, cut to size, and only if `answersInAck`. A repeat of a message runs nothing.
   * If it rejects, nothing was stored: let that pass out of `webhook`, and on a socket do not acknowledge.
   */
  receive(incoming: Incoming): Promise<ChatMessage | undefined>;
  /** For a platform that signs no body. Ties a signature to the first body that came with it, for ten minutes or more. */
  bindSignature(signature: string, bodyDigest: string): Promise<boolean>;
  /** The project's folder, where an optional package may be installed. */
  dir: string;
  log: Log;
}

export interface WebhookRequest {
  headers: IncomingHttpHeaders;
  /** The bytes as they came. */
  body: Buffer;
}

export type WebhookAnswer =
  /** Status 200, with this as JSON or with no body: an acknowledgement, or the answer to a challenge. */
  | { json?: object | undefined }
  /** Status 401 for a forged or stale request, 400 for a malformed one. The reason is logged and sent, so it quotes nothing. */
  | { refused: 400 | 401; reason: string };

/** Translates one platform's protocol, and holds no policy. A new one is made whenever its settings change. */
export interface ChatAdapter extends Outlet {
  /** Serves `POST /chat/PLATFORM`. Left out in a socket mode. */
  webhook?(request: WebhookRequest): Promise<WebhookAnswer>;
  /**
   * Holds a connection until `signal` aborts, then closes it and resolves. If it ends sooner, by resolving or rejecting,
   * the gateway logs why and calls it again after a growing pause. Left out in webhook mode.
   */
  connect?(signal: AbortSignal): Promise<void>;
}

/** Each platform's adapter.ts exports one as `createAdapter`. It does no I/O. */
export type CreateAdapter<PlatformSettings> = (settings: PlatformSettings, host: AdapterHost) => ChatAdapter;
