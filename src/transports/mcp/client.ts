import type { Cancellation } from '../../core/cancellation.js';
import { isObject } from '../../core/json.js';
import { CLIENT_CAPABILITIES, MODERN_REVISION, TASKS } from './protocol.js';
import type { Send } from './questions.js';

/** What the client of one request can do. */
export interface Client {
  revision: string;
  /** It can show its user a form. */
  elicits: boolean;
  /** It has asked for log messages of level `info`. */
  wantsInfo: boolean;
}

/** What a transport adds to a request. */
export interface Link {
  /** A legacy client says what it can do once, so its transport remembers. */
  legacyClient(): Client;
  /** Sends a request to a legacy client. Gives its result, or nothing where none came. */
  ask(request: object, send: Send, cancellation: Cancellation | undefined): Promise<unknown>;
  /** Whether this process runs async calls. */
  offersTasks: boolean;
}

export function modernClient(meta: Record<string, unknown>): Client {
  const wantsInfo = includesInfo(meta['io.modelcontextprotocol/logLevel']);
  return { revision: MODERN_REVISION, elicits: canElicit(meta[CLIENT_CAPABILITIES]), wantsInfo };
}

/** A client that names no mode means forms. */
export function canElicit(capabilities: unknown): boolean {
  const modes = isObject(capabilities) && capabilities.elicitation;
  return isObject(modes) && (modes.form !== undefined || modes.url === undefined);
}

export function takesTasks(meta: Record<string, unknown>): boolean {
  const capabilities = meta[CLIENT_CAPABILITIES];
  return isObject(capabilities) && isObject(capabilities.extensions) && TASKS in capabilities.extensions;
}

export function includesInfo(level: unknown): boolean {
  return level === 'debug' || level === 'info';
}
