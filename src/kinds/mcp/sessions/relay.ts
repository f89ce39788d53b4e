import { randomUUID } from 'node:crypto';
import { asSkillError, cancelled, type ErrorBody, SkillError } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import type { Peers } from '../../../pipeline/dispatcher.js';
import { type Reply, type ServerRequest, type Session, SessionGone } from './session.js';
import type { SessionRow, SessionStore } from './session-store.js';

const TOPIC = 'mcp';
const PING_MS = 1000;
const MISSED_PINGS = 3;

type Asked = Pick<ServerRequest, 'owner' | 'method' | 'paramsJson' | 'inputSchema'>;
type Body =
  | { type: 'request'; key: string; session: string; asked: Asked; wantsProgress: boolean; elicits: boolean }
  | { type: 'abort' | 'failure'; error: ErrorBody }
  | { type: 'progress'; done: number; total: number | undefined; text: string | undefined }
  | { type: 'question' | 'answer'; question: string; content: JsonObject }
  | { type: 'reply'; reply: Reply }
  | { type: 'gone' | 'ping' };
type Message = Body & { id: string };

/** In a cluster: carries a request to the node that has the caller's session, and all that belongs to it back. */
export class Relay {
  readonly #peers: Peers;
  readonly #store: SessionStore;
  readonly #find: (key: string) => Promise<Session | undefined>;
  /** By the id of the request, on both of its nodes. */
  readonly #listeners = new Map<string, (body: Body) => void>();

  constructor(peers: Peers, store: SessionStore, find: (key: string) => Promise<Session | undefined>) {
    this.#peers = peers;
    this.#store = store;
    this.#find = find;
    peers.listen(TOPIC, (content, from) => {
      const message = content as Message;
      if (message.type === 'request') void this.#serve(from, message);
      else this.#listeners.get(message.id)?.(message);
    });
  }

  sessionAt(row: SessionRow): Session {
    let serves = true;
    const session = {
      id: '',
      idleSince: performance.now(),
      serves: () => serves,
      request: (request: ServerRequest) => {
        session.idleSince = performance.now();
        return this.#ask(row, request).catch(async (error: unknown) => {
          if (error instanceof SessionGone) await this.#store.release(row).then(session.retire);
          throw error;
        });
      },
      retire: () => void (serves = false),
      close: async () => session.retire(),
    };
    return session;
  }

  async #ask({ id: key, session, owner: node }: SessionRow, request: ServerRequest): Promise<Reply> {
    const { signal, onProgress, onElicit, ...asked } = request;
    signal.throwIfAborted();
    const id = randomUUID();
    const send = (body: Body): Promise<boolean | undefined> => this.#peers.send(node, TOPIC, { ...body, id });
    let stop = (): void => {};
    return new Promise<Reply>((resolve, reject) => {
      const onLost = (): void => reject(new SkillError('PROCESS_CRASHED', 'The node that ran the server has stopped.'));
      stop = this.#follow(id, send, onLost, (body) => {
        if (body.type === 'reply') resolve(body.reply);
        else if (body.type === 'failure') reject(errorOf(body.error));
        else if (body.type === 'gone') reject(new SessionGone());
        else if (body.type === 'progress') onProgress?.(body.done, body.total, body.text);
        else if (body.type === 'question')
          void onElicit?.(body.content).then((content) => send({ ...body, type: 'answer', content }), reject);
      });
      signal.addEventListener('abort', () => {
        void send({ type: 'abort', error: asSkillError(signal.reason).toJSON() });
        reject(asSkillError(signal.reason));
      });
      const wants = { wantsProgress: onProgress !== undefined, elicits: onElicit !== undefined };
      void send({ type: 'request', key, session, asked, ...wants }).then((heard) => {
        if (heard === false) reject(new SessionGone());
        else if (!heard) reject(new SkillError('STORE_UNAVAILABLE', 'The node that runs the server is out of reach.'));
      });
    }).finally(() => stop());
  }

  async #serve(node: string, { id, key, asked, ...wanted }: Message & { type: 'request' }): Promise<void> {
    const send = (body: Body): Promise<boolean | undefined> => this.#peers.send(node, TOPIC, { ...body, id });
    const aborting = new AbortController();
    const questions = new Map<string, (answer: JsonObject) => void>();
    const onElicit = (content: JsonObject): Promise<JsonObject> =>
      new Promise((resolve) => {
        const question = randomUUID();
        questions.set(question, resolve);
        void send({ type: 'question', question, content });
      });
    const onLost = (): void => aborting.abort(cancelled());
    const stop = this.#follow(id, send, onLost, (body) => {
      if (body.type === 'abort') aborting.abort(errorOf(body.error));
      else if (body.type === 'answer') questions.get(body.question)?.(body.content);
    });
    try {
      const session = await this.#find(key).catch(() => undefined);
      if (session?.id !== wanted.session || !session.serves()) throw new SessionGone();
      const reply = await session.request({
        ...asked,
        signal: aborting.signal,
        onProgress: wanted.wantsProgress
          ? (done, total, text) => void send({ type: 'progress', done, total, text })
          : undefined,
        onElicit: wanted.elicits ? onElicit : undefined,
      });
      await send({ type: 'reply', reply });
    } catch (error) {
      await send(
        error instanceof SessionGone ? { type: 'gone' } : { type: 'failure', error: asSkillError(error).toJSON() },
      );
    } finally {
      stop();
      for (const settle of questions.values()) settle({ action: 'cancel' });
    }
  }

  /** Hears a request's messages, and notices when the other node stops listening. Gives the function that ends both. */
  #follow(
    id: string,
    send: (body: Body) => Promise<boolean | undefined>,
    onLost: () => void,
    listener: (body: Body) => void,
  ): () => void {
    let missed = 0;
    const ping = async (): Promise<void> => {
      missed = (await send({ type: 'ping' })) === false ? missed + 1 : 0;
      if (missed >= MISSED_PINGS) onLost();
    };
    const timer = setInterval(() => void ping(), PING_MS);
    this.#listeners.set(id, listener);
    return () => {
      clearInterval(timer);
      this.#listeners.delete(id);
    };
  }
}

function errorOf({ code, message, retryable, details }: ErrorBody): SkillError {
  return new SkillError(code, message, { retryable, details });
}
