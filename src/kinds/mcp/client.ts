import { setTimeout as sleep } from 'node:timers/promises';
import { cancelled, SkillError } from '../../core/errors.js';
import { isObject, type Json, type JsonObject, objectOf } from '../../core/json.js';
import { VERSION } from '../../core/version.js';
import { parseExactJson } from '../../schema/exact-json.js';
import {
  type Channel,
  type Connection,
  type Exchange,
  METHOD_NOT_FOUND,
  MODERN_REVISION,
  type Receiver,
  RpcError,
} from './connection.js';

const LEGACY_REVISION = '2025-11-25';
const CLIENT_INFO = { name: 'skillyard', version: VERSION };
const CAPABILITIES = { elicitation: {} };
/** The members of `_meta` that stand in for a handshake. */
const ENVELOPE = JSON.stringify({
  'io.modelcontextprotocol/protocolVersion': MODERN_REVISION,
  'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
  'io.modelcontextprotocol/clientCapabilities': CAPABILITIES,
}).slice(1, -1);
const MAX_ROUNDS = 32;
const IDLE_ROUND_MS = 250;

interface OpenRequest {
  exchange: Exchange;
  resolve: (result: JsonObject) => void;
  reject: (error: unknown) => void;
}

/**
 * An MCP client for both eras of the protocol, over any channel. Nothing that the server says is trusted.
 * An integer too large for a number is read as a string of its digits.
 */
export class Client implements Connection, Receiver {
  server: Connection['server'] = { capabilities: {} };
  ended: SkillError | undefined;
  readonly #channel: Channel;
  readonly #onLog: (data: Json | undefined) => void;
  readonly #open = new Map<unknown, OpenRequest>();
  #revision: string | undefined;
  #lastId = 0;

  constructor(connect: (receiver: Receiver) => Channel, onLog: (data: Json | undefined) => void = () => {}) {
    this.#onLog = onLog;
    this.#channel = connect(this);
  }

  get stateless(): boolean {
    return this.#channel.stateless === true;
  }

  /** Agrees on a revision. The caller closes the client if this rejects. */
  async open(signal: AbortSignal): Promise<void> {
    const isModernFirst = this.#channel.prefersModern === true;
    await this.#greet(isModernFirst, signal).catch(async (error: unknown) => {
      if (!(error instanceof RpcError)) throw error;
      // The answer to `initialize` says more of why a server will not talk.
      await this.#greet(!isModernFirst, signal).catch((second: unknown) =>
        Promise.reject(isModernFirst ? second : error),
      );
    });
  }

  async request(method: string, paramsJson: string, exchange: Exchange): Promise<JsonObject> {
    let result = await this.#ask(method, paramsJson, exchange);
    for (let round = 1; result.resultType === 'input_required'; round++) {
      if (round > MAX_ROUNDS) throw new RpcError(undefined, `The server asked for more input ${MAX_ROUNDS} times.`);
      const inputResponses: JsonObject = {};
      const asked = Object.entries(objectOf(result.inputRequests));
      for (const [key, request] of asked) inputResponses[key] = await serve(objectOf(request), exchange);
      if (asked.length === 0) await sleep(IDLE_ROUND_MS);
      const added = JSON.stringify({ inputResponses, requestState: result.requestState }).slice(1, -1);
      result = await this.#ask(method, withMembers(paramsJson, added), exchange);
    }
    return result;
  }

  async close(): Promise<void> {
    this.end(cancelled());
    await this.#channel.close();
  }

  receive(text: string, requestId?: number): boolean {
    let parsed: Json;
    try {
      parsed = parseExactJson(text);
    } catch {
      return false;
    }
    const messages = [parsed]
      .flat()
      .map(objectOf)
      .filter(({ jsonrpc }) => jsonrpc === '2.0');
    for (const message of messages) this.#take(message, requestId);
    return messages.length > 0;
  }

  isWaiting(requestId: number): boolean {
    return this.#open.has(requestId);
  }

  end(failure: SkillError): void {
    this.ended ??= failure;
    for (const { reject } of this.#open.values()) reject(failure);
  }

  async #greet(isModern: boolean, signal: AbortSignal): Promise<void> {
    this.#revision = isModern ? MODERN_REVISION : undefined;
    const hello = { protocolVersion: LEGACY_REVISION, capabilities: CAPABILITIES, clientInfo: CLIENT_INFO };
    const result = await (isModern
      ? this.#ask('server/discover', '{}', { signal })
      : this.#ask('initialize', JSON.stringify(hello), { signal }));
    const { supportedVersions, protocolVersion, capabilities, serverInfo, _meta } = result;
    if (isModern && !(Array.isArray(supportedVersions) && supportedVersions.includes(MODERN_REVISION)))
      throw new RpcError(undefined, `The server does not speak revision ${MODERN_REVISION}.`);
    const { name, version } = objectOf(serverInfo ?? objectOf(_meta)['io.modelcontextprotocol/serverInfo']);
    this.server = {
      ...(typeof name === 'string' && { name }),
      ...(typeof version === 'string' && { version }),
      capabilities: objectOf(capabilities),
    };
    if (isModern) return;
    // An older server answers with its own revision, and what is used here is the same in each.
    this.#revision =
      typeof protocolVersion === 'string' && /^[\d-]+$/.test(protocolVersion) ? protocolVersion : LEGACY_REVISION;
    await Promise.race([this.#tell({ method: 'notifications/initialized' }), aborted(signal)]);
    signal.throwIfAborted();
  }

  #ask(method: string, paramsJson: string, exchange: Exchange): Promise<JsonObject> {
    const { signal, onProgress } = exchange;
    if (signal.aborted || this.ended) return Promise.reject(signal.aborted ? signal.reason : this.ended);
    const id = ++this.#lastId;
    const revision = this.#revision;
    const meta = [onProgress && `"progressToken":${id}`, revision === MODERN_REVISION && ENVELOPE].filter(Boolean);
    const params = meta.length > 0 ? withMembers(paramsJson, `"_meta":{${meta.join(',')}}`) : paramsJson;
    return new Promise((resolve, reject) => {
      const settling =
        <Value>(settle: (value: Value) => void) =>
        (value: Value): void => {
          this.#open.delete(id);
          signal.removeEventListener('abort', cancel);
          settle(value);
        };
      const open = { exchange, resolve: settling(resolve), reject: settling(reject) };
      const cancel = (): void => {
        open.reject(signal.reason);
        void this.#tell({ method: 'notifications/cancelled', params: { requestId: id } });
      };
      this.#open.set(id, open);
      signal.addEventListener('abort', cancel);
      const text = `{"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(method)},"params":${params}}`;
      this.#channel.send(text, { revision, request: { id, method, paramsJson, exchange } })?.catch(open.reject);
    });
  }

  /** Sends a message that gets no answer, so a failure shows only in the next request. */
  async #tell(message: object): Promise<void> {
    if (this.ended) return;
    await this.#channel
      .send(JSON.stringify({ jsonrpc: '2.0', ...message }), { revision: this.#revision })
      ?.catch(() => {});
  }

  #take(message: JsonObject, requestId: number | undefined): void {
    const { id, method, error, result } = message;
    const params = objectOf(message.params);
    if (method === undefined) {
      // A server that could not read a request answers with no id.
      const open = this.#open.get(Number(id ?? requestId));
      if (isObject(error)) open?.reject(new RpcError(error.code, error.message));
      else open?.resolve(objectOf(result));
    } else if (id !== undefined) {
      // Without a stream to tell by, a question may come from any request, even one that has ended.
      const cause =
        requestId === undefined
          ? [...this.#open.values()].findLast(({ exchange }) => exchange.onElicit && exchange.soleCaller?.())
          : this.#open.get(requestId);
      void serve(message, cause?.exchange).then(
        (answer) => this.#tell({ id, result: answer }),
        () => this.#tell({ id, error: { code: METHOD_NOT_FOUND, message: 'Skillyard cannot answer this request.' } }),
      );
    } else if (method === 'notifications/message') this.#onLog(params.data);
    else if (method === 'notifications/progress' && typeof params.progress === 'number') {
      const total = typeof params.total === 'number' ? params.total : undefined;
      const words = typeof params.message === 'string' ? params.message : undefined;
      this.#open.get(params.progressToken)?.exchange.onProgress?.(params.progress, total, words);
    }
  }
}

/** Answers a request of the server's. */
async function serve({ method, params }: JsonObject, exchange: Exchange | undefined): Promise<JsonObject> {
  if (method === 'ping') return {};
  if (method === 'elicitation/create') return exchange?.onElicit?.(objectOf(params)) ?? { action: 'cancel' };
  throw new SkillError(
    'SKILL_EXECUTION_FAILED',
    `The server asked for ${JSON.stringify(method)}, which Skillyard does not offer.`,
    {
      retryable: false,
    },
  );
}

/** Adds to a JSON object's text, which may be large, without parsing it. */
function withMembers(json: string, members: string): string {
  return json === '{}' ? `{${members}}` : `${json.slice(0, -1)},${members}}`;
}

function aborted(signal: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }));
}
