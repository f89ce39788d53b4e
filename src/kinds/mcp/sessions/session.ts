import type { Owner } from '../../../core/caller.js';
import type { JsonObject } from '../../../core/json.js';
import type { Exchange } from '../connection.js';

/** A caller's process of a server, or its connection to a remote one, on this node or on another. */
export interface Session {
  /** Empty for one that another node has. */
  readonly id: string;
  /** When its last request ended, on the clock of `performance.now()`. Undefined while it has one. */
  readonly idleSince: number | undefined;
  /** Once false, it stays so, and the next request needs a new session. */
  serves(): boolean;
  /** Rejects with a `SkillError`, which is the signal's reason if that stopped it. */
  request(request: ServerRequest): Promise<Reply>;
  /** Takes no more requests, and ends once those that it has are answered. */
  retire(): void;
  close(): Promise<void>;
}

export interface ServerRequest extends Omit<Exchange, 'soleCaller'> {
  owner: Owner;
  method: string;
  paramsJson: string;
}

export interface Reply {
  result: JsonObject;
  /** What the server kept for this caller was lost, and the caller has not been told. */
  restarted: boolean;
  /** The names of those that the server has. */
  capabilities: string[];
}

/** The session ended before it took the request, which can go to a new one. */
export class SessionGone extends Error {}
