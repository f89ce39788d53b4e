import type { SkillError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';

/** A session with one MCP server, local or remote. */
export interface Connection {
  /** What the server said of itself in the handshake. */
  readonly server: { name?: string; version?: string; capabilities: JsonObject };
  /** Set once the session is of no more use. Whatever the server kept for it is lost. */
  readonly ended: SkillError | undefined;
  /** The server keeps nothing for this session, so nothing is lost with it. */
  readonly stateless: boolean;
  /** Gives the result. Rejects with an `RpcError`, a `SkillError` or the signal's reason. */
  request(method: string, paramsJson: string, exchange: Exchange): Promise<JsonObject>;
  close(): Promise<void>;
}

/** What belongs to one request. */
export interface Exchange {
  signal: AbortSignal;
  /** Of the tool that is called. It may ask that some arguments be repeated in HTTP headers. */
  inputSchema?: JsonObject | undefined;
  onProgress?: ((progress: number, total: number | undefined, message: string | undefined) => void) | undefined;
  /** Whether all of the session's requests come from one caller. */
  soleCaller?: () => boolean;
  /** Takes the parameters of `elicitation/create`, and gives its result. */
  onElicit?: ((params: JsonObject) => Promise<JsonObject>) | undefined;
}

/** Carries JSON-RPC messages to a server. */
export interface Channel {
  /** Whether to try the revision that has no handshake first. Some stdio servers exit on a method that they do not know. */
  readonly prefersModern?: boolean;
  readonly stateless?: boolean;
  /** A rejection fails the request that the text holds, and no other. */
  send(text: string, sent: Sent): Promise<void> | void;
  close(): Promise<void> | void;
}

/** What a channel may need to know of a message. */
export interface Sent {
  /** The revision of the protocol, once there is one. */
  revision: string | undefined;
  /** Absent for a notification or a reply. */
  request?: { id: number; method: string; paramsJson: string; exchange: Exchange };
}

/** Takes what a channel reads. */
export interface Receiver {
  /** `requestId` is that of the request on whose stream the text came. Gives false if the text is not JSON-RPC. */
  receive(text: string, requestId?: number): boolean;
  isWaiting(requestId: number): boolean;
  end(failure: SkillError): void;
}

export const MODERN_REVISION = '2026-07-28';
export const METHOD_NOT_FOUND = -32601;

/** The server answered a request with an error. */
export class RpcError extends Error {
  readonly code: unknown;

  constructor(code: unknown, message: unknown) {
    super(typeof message === 'string' && message ? message : 'The server refused, and did not say why.');
    this.code = code;
  }
}
