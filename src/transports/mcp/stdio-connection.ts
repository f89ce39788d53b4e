import { ownerOf } from '../../core/caller.js';
import type { Cancellation } from '../../core/cancellation.js';
import { asSkillError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { callTool } from './call-tool.js';
import { type Client, canElicit, includesInfo, type Link } from './client.js';
import type { LineWriter } from './line-writer.js';
import { OpenRequests } from './open-requests.js';
import { answerOpening } from './opening.js';
import { cancelledId, type PlainRequest, readPlainRequest, requestIdOf } from './plain-request.js';
import {
  answer,
  type Era,
  INTERNAL_ERROR,
  INVALID_REQUEST,
  isRequestId,
  LEGACY_REVISIONS,
  LIST_CHANGED,
  type RequestId,
  refusal,
} from './protocol.js';
import { Questions } from './questions.js';
import type { Scope } from './scope.js';
import type { StdioSdk } from './stdio-sdk.js';

/** One client's messages: plain requests are answered here, and the SDK is loaded for the first that is not. */
export class StdioConnection {
  readonly #scope: Scope;
  readonly #writer: LineWriter;
  readonly #open = new OpenRequests();
  /** Those of the open requests that the SDK has, whose answers we can tell only by id. */
  readonly #withSdk = new OpenRequests();
  readonly #questions = new Questions();
  readonly #client: Client = { revision: LEGACY_REVISIONS[0] as string, elicits: false, wantsInfo: false };
  readonly #link: Link = {
    // This process runs no queue, and ends with its client, so a task that it accepted might never run.
    offersTasks: false,
    legacyClient: () => this.#client,
    ask: (request, _send, cancellation) =>
      this.#questions.ask(ownerOf(this.#scope.caller), request, (message) => this.#writer.write(message), cancellation),
  };
  readonly #onAnswered = new Map<Cancellation, (() => void)[]>();
  #era: Era | undefined;
  #opening: PlainRequest | undefined;
  #sdk: Promise<StdioSdk> | undefined;
  #onAllAnswered: (() => void) | undefined;

  constructor(scope: Scope, writer: LineWriter) {
    this.#scope = scope;
    this.#writer = writer;
  }

  receive(message: unknown): void {
    const request = readPlainRequest(message);
    if (request?.method !== 'tools/call') this.#observe(message);
    if (request && this.#serve(request)) return;
    if (this.#questions.receive(ownerOf(this.#scope.caller), message)) return;
    const cancelled = cancelledId(message);
    if (cancelled !== undefined && this.#open.cancel(cancelled, 'cancelled')) return;
    const id = requestIdOf(message);
    const method = isObject(message) ? message.method : undefined;
    // A cancellation that came too late, or the end of a handshake, is not worth loading the SDK for.
    if (!this.#sdk && id === undefined && (cancelled !== undefined || method === 'notifications/initialized')) return;
    // A subscription has no answer until it ends.
    const awaited = id !== undefined && method !== 'subscriptions/listen';
    const cancellation = awaited ? this.#withSdk.add(id, this.#open.add(id)) : undefined;
    this.#sdk ??= this.#loadSdk();
    this.#sdk
      .then((sdk) => {
        if (sdk.deliver(message)) return;
        this.#answer(id, cancellation, refusal(id, INVALID_REQUEST, 'This is not a valid JSON-RPC 2.0 message.'));
      })
      .catch((error: unknown) => this.#fail(id, cancellation, error));
  }

  /** Calls `listener` at once if no such request is open. */
  onceAnswered(id: RequestId | undefined, listener: () => void): void {
    const request = id === undefined ? undefined : this.#open.oldest(id);
    if (request) this.#onAnswered.set(request, [...(this.#onAnswered.get(request) ?? []), listener]);
    else listener();
  }

  notifyListChanged(): void {
    if (this.#era === 'legacy') this.#writer.write(LIST_CHANGED);
    else this.#sdk?.then((sdk) => sdk.notifyListChanged()).catch(() => {});
  }

  /** Nobody is left to read the answers. */
  disconnect(): void {
    this.#open.cancelAll('disconnected');
  }

  /** Waits for the answers to what was received. */
  async close(): Promise<void> {
    this.#questions.close();
    if (!this.#open.isEmpty) await new Promise<void>((resolve) => (this.#onAllAnswered = resolve));
    await (await this.#sdk)?.close();
  }

  #observe(message: unknown): void {
    if (!isObject(message) || !isObject(message.params)) return;
    const { protocolVersion, capabilities, level } = message.params;
    if (message.method === 'logging/setLevel') this.#client.wantsInfo = includesInfo(level);
    if (message.method !== 'initialize') return;
    this.#client.elicits = canElicit(capabilities);
    if (LEGACY_REVISIONS.includes(protocolVersion)) this.#client.revision = protocolVersion as string;
  }

  /** Returns false where the SDK must answer. */
  #serve(request: PlainRequest): boolean {
    const { id, method, params, era } = request;
    if (this.#era === undefined && !this.#sdk) {
      if (era === 'legacy' && method !== 'initialize') return false;
      // A client may still turn to `initialize` after it has probed with `server/discover`.
      if (method !== 'server/discover') {
        this.#era = era;
        this.#opening = { ...request, params: era === 'legacy' ? params : { _meta: params._meta } };
      }
    } else if (era !== this.#era || method === 'initialize') {
      return false;
    }
    if (method !== 'tools/call') {
      const reply = answerOpening(this.#scope, request);
      if (reply) this.#writer.write(reply);
      return reply !== undefined;
    }
    const cancellation = this.#open.add(id);
    const send = (message: object): void => {
      if (!cancellation.reason && !this.#writer.isBehind) this.#writer.write(message);
    };
    callTool(this.#scope, { params, era, link: this.#link, cancellation, send }).then(
      (result) => this.#answer(id, cancellation, answer(id, era, result)),
      (error: unknown) => this.#fail(id, cancellation, error),
    );
    return true;
  }

  async #loadSdk(): Promise<StdioSdk> {
    const { startStdioSdk } = await import('./stdio-sdk.js');
    return startStdioSdk(this.#scope, {
      opening: this.#opening,
      link: this.#link,
      cancellationOf: (id) => this.#withSdk.oldest(id),
      onEra: (era) => (this.#era = era),
      send: (message) => {
        const id = 'id' in message && !('method' in message) && isRequestId(message.id) ? message.id : undefined;
        this.#answer(id, id === undefined ? undefined : this.#withSdk.oldest(id), message);
      },
    });
  }

  #fail(id: RequestId | undefined, cancellation: Cancellation | undefined, error: unknown): void {
    const { message } = asSkillError(error);
    this.#scope.runtime.log({ level: 'error', message });
    this.#answer(id, cancellation, refusal(id, INTERNAL_ERROR, message));
  }

  /** A cancelled request gets no answer. */
  #answer(id: RequestId | undefined, cancellation: Cancellation | undefined, message: object): void {
    if (!cancellation?.reason) this.#writer.write(message);
    if (id === undefined || !cancellation) return;
    this.#open.remove(id, cancellation);
    this.#withSdk.remove(id, cancellation);
    for (const listener of this.#onAnswered.get(cancellation) ?? []) listener();
    this.#onAnswered.delete(cancellation);
    if (this.#open.isEmpty) this.#onAllAnswered?.();
  }
}
