import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Caller, Door } from '../../core/caller.js';
import type { Cancellation } from '../../core/cancellation.js';
import type { Fields } from '../../core/operation.js';
import type { ChatDoor } from '../../extensions/chat/platforms/door.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { McpEndpoint } from '../mcp/http-endpoint.js';
import type { Transfer } from './transfer.js';

/** What a route that needs no token is given. */
export interface Visit {
  runtime: Runtime;
  mcp: McpEndpoint;
  chat: ChatDoor;
  request: IncomingMessage;
  response: ServerResponse;
  /** Fires when the connection drops before the answer is out. */
  cancellation: Cancellation;
  transfer: Transfer;
}

/** A visit, and what its request carries. */
export interface PublicExchange extends Visit {
  /** The path's `{name}` segment, decoded. */
  subject: string;
  query: Record<string, unknown>;
  body: Record<string, unknown>;
}

export interface Exchange extends PublicExchange {
  caller: Caller;
}

export interface Reply {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

/** No reply means that the route has written the response itself. */
type Handler<Given> = (given: Given) => Promise<Reply | void> | Reply | void;

/** Routing, the checks on query and body, and the OpenAPI document all come from this. */
interface Description {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  operation: string;
  summary: string;
  query?: Fields;
  /** For a query that another party writes, such as an OAuth provider: keys that `query` lacks are dropped. */
  ignoresUnknownQuery?: true;
  headers?: Fields;
  /** Without this, the body is left unread. */
  body?: Fields;
  /** The route reads the body itself, and it may be of any media type. */
  takesBytes?: true;
  /** Added to the message about a key that `body` does not have. */
  unknownKeyHint?: string;
  /** By status: a shared schema's name, a JSON Schema, or `bytes` of any media type. Any route may also answer with an error. */
  answers: Readonly<Record<number, string | object>>;
}

/** For health checks, which come with no token and under whatever name the prober knows. */
export interface ProbeRoute extends Description {
  probe: true;
  public?: never;
  handle: Handler<Visit>;
}

/** Takes no token. Host and Origin are still checked. */
export interface PublicRoute extends Description {
  probe?: never;
  public: true;
  handle: Handler<PublicExchange>;
}

export interface CallerRoute extends Description {
  probe?: never;
  public?: never;
  /** `http` unless stated. */
  door?: Door;
  handle: Handler<Exchange>;
}

export type Route = ProbeRoute | PublicRoute | CallerRoute;
