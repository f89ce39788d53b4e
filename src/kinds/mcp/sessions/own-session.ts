import { randomUUID } from 'node:crypto';
import type { GrantedSecrets } from '../../../core/call.js';
import type { Owner } from '../../../core/caller.js';
import { asSkillError, cancelled, messageOf, SkillError } from '../../../core/errors.js';
import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { fillIn, type McpServer } from '../../../core/mcp-tool.js';
import type { Skill } from '../../../core/skill.js';
import { dataNameOf } from '../../../sandbox/folders/data-name.js';
import type { FolderSet } from '../../../sandbox/folders/folder-set.js';
import { outputTooLarge, sentence } from '../../../sandbox/process/failures.js';
import { Redactor } from '../../../sandbox/process/redactor.js';
import { SkillOutput } from '../../../sandbox/process/skill-output.js';
import type { RunnerContext } from '../../kind.js';
import { type Connection, METHOD_NOT_FOUND, RpcError } from '../connection.js';
import { folderNote, hostNamedIn, hostNote, likelyHost } from '../local/refusals.js';
import { ServerProcess } from '../local/server-process.js';
import { REPLY_TOO_LONG } from '../local/stdio-channel.js';
import { type Reply, type ServerRequest, type Session, SessionGone } from './session.js';
import type { SessionStore } from './session-store.js';

const MIN_START_MS = 10_000;
const MAX_PROGRESS_TEXT = 1000;
const MAX_LAST_WORDS = 1000;
const RESTARTED = ' The server was started again since your last call, and has lost what it held in memory.';

export interface SessionOptions {
  context: RunnerContext;
  store: SessionStore;
  /** Any of the tools that it serves, since they have the same rights. */
  skill: Skill;
  secrets: GrantedSecrets | undefined;
}

/** A session that this node has: a process, or a connection to a remote server. */
export class OwnSession implements Session {
  readonly id: string = randomUUID();
  idleSince: number | undefined;
  /** Set once it has started. */
  connection: Connection | undefined;
  process: ServerProcess | undefined;
  closing = false;
  /** Resolves once it is closed, and its process is gone. */
  readonly ended: Promise<void>;
  /** Called once, when it stops taking requests. */
  onRetire = (): void => {};
  readonly #options: SessionOptions;
  readonly #redactor: Redactor;
  readonly #output: SkillOutput;
  readonly #starting = new AbortController();
  /** For each caller that has used it: whether it has yet to hear of a restart. */
  readonly #untold = new Map<Owner, Promise<boolean> | false>();
  #connecting: Promise<unknown> | undefined;
  #folders: FolderSet | undefined;
  #firstOwner: Owner | undefined;
  /** It has served several callers, so what names no request may belong to any of them. */
  #mixed = false;
  #open = 0;
  #retired = false;
  #onEnded: (closed: Promise<void>) => void = () => {};

  constructor(options: SessionOptions) {
    const { context, skill, secrets } = options;
    this.#options = options;
    this.ended = new Promise((resolve) => (this.#onEnded = resolve));
    this.#redactor = new Redactor(secrets);
    this.#output = new SkillOutput(skill.id, context.log, this.#redactor, (death) => this.process?.kill(death));
  }

  /** If it rejects, nothing is left running. */
  async start(folders: FolderSet): Promise<void> {
    const { skill } = this.#options;
    this.#folders = folders;
    try {
      const server = skill.manifest.mcp?.server as McpServer;
      await (this.#connecting = this.#connect(server, folders).then((opened) => (this.connection = opened)));
      this.idleSince = performance.now();
    } catch (cause) {
      await this.close();
      if (cause instanceof SkillError && !this.process && cause.code !== 'TIMEOUT') throw cause;
      const failure = this.#explain(`${sentence(messageOf(cause))}${this.#lastWords()}`);
      throw new SkillError('SKILL_UNAVAILABLE', `"${skill.id}" does not load: ${failure.message}`, { cause });
    }
  }

  serves(): boolean {
    if (this.connection?.ended || this.#folders?.isCurrent() === false) this.retire();
    return !this.#retired;
  }

  async request({ owner, method, paramsJson, onProgress, ...exchange }: ServerRequest): Promise<Reply> {
    if (this.#retired || this.connection?.ended) throw new SessionGone();
    this.#mixed ||= owner !== (this.#firstOwner ??= owner);
    let restarted = false;
    const ask = async (connection: Connection): Promise<Reply> => {
      const capabilities = Object.keys(connection.server.capabilities);
      // Some servers exit on a method that they do not know.
      const isList = method.endsWith('/list');
      if (isList && !capabilities.includes(method.split('/', 1)[0] as string))
        return { result: {}, restarted, capabilities };
      const untold = !isList && !connection.stateless && this.#arrive(owner);
      if (untold) restarted = await untold;
      const asking = connection.request(method, paramsJson, {
        ...exchange,
        soleCaller: () => !this.#mixed,
        onProgress:
          onProgress &&
          ((done, total, text) => onProgress(done, total, text && this.#redactor.shorten(text, MAX_PROGRESS_TEXT))),
      });
      const result = await (isList ? asking.catch(noneIfUnknown) : asking);
      if (result.isError) throw new RpcError(undefined, wordsOf(result) || 'The tool failed, and did not say why.');
      // A model may never see a prompt's or a resource's notice, so the next call has it too.
      if (untold && (method === 'tools/call' || !restarted)) this.#untold.set(owner, false);
      return { result, restarted, capabilities };
    };
    return this.use(ask, () => (restarted ? RESTARTED : ''));
  }

  /** Counts the session as busy during `work`, and words its failure. */
  async use<Value>(work: (connection: Connection) => Promise<Value>, noteOf = (): string => ''): Promise<Value> {
    if (this.#open++ === 0) this.process?.tree.takeRefusals();
    this.idleSince = undefined;
    this.#output.creditCall();
    try {
      return await work(this.connection as Connection);
    } catch (thrown) {
      throw this.#failure(thrown, noteOf());
    } finally {
      if (--this.#open === 0) this.idleSince = performance.now();
      if (this.#retired) this.retire();
    }
  }

  retire(): void {
    if (!this.#retired) this.onRetire();
    this.#retired = true;
    if (this.#open === 0) void this.close();
  }

  close(): Promise<void> {
    if (this.closing) return this.ended;
    this.closing = true;
    this.retire();
    this.#starting.abort(cancelled());
    // A start that is under way may yet bring a process.
    const close = (): Promise<void> | undefined => (this.connection ?? this.process?.client)?.close();
    this.#onEnded(Promise.allSettled([this.#connecting]).then(close));
    return this.ended;
  }

  async #connect(server: McpServer, folders: FolderSet): Promise<Connection> {
    const { context, skill } = this.#options;
    const [secrets, output, { signal }] = [this.#options.secrets?.values ?? {}, this.#output, this.#starting];
    const seal = this.#options.secrets?.seal;
    let greet: () => Promise<Connection>;
    if ('url' in server) {
      const { openRemote } = await import('../remote/open-remote.js');
      const onLog = (data: Json | undefined): void => output.onText('info', `${JSON.stringify(data)}\n`, undefined);
      const options = { mockNetwork: context.mockNetwork, signal, onLog };
      const sealed = seal?.valuesFor(new URL(fillIn(server, { secrets, folders: {} }).url));
      greet = () => openRemote(skill, fillIn(server, { secrets: { ...secrets, ...sealed }, folders: {} }), options);
    } else {
      const isLive = (): boolean => !this.connection || this.#open > 0;
      const started = await ServerProcess.start(context, { skill, server, secrets, seal, folders, output, isLive });
      this.process = started;
      void started.ended.then(() => this.connection && this.retire());
      greet = () => started.client.open(signal).then(() => started.client);
    }
    const ms = Math.max(skill.manifest.timeout_ms, MIN_START_MS);
    const message = `The server did not finish the MCP handshake${this.process ? ' on stdio' : ''} within ${ms} ms.`;
    const timer = setTimeout(() => this.#starting.abort(new SkillError('TIMEOUT', message)), ms);
    return greet().finally(() => clearTimeout(timer));
  }

  #arrive(owner: Owner): Promise<boolean> | false {
    const { store, skill } = this.#options;
    let untold = this.#untold.get(owner);
    if (untold !== undefined) return untold;
    this.#untold.set(owner, (untold = store.arrive(dataNameOf(skill), owner, this.id)));
    untold.catch(() => this.#untold.delete(owner));
    return untold;
  }

  #failure(thrown: unknown, note: string): SkillError {
    const { skill, context } = this.#options;
    if (thrown instanceof RpcError) {
      if (thrown.code === REPLY_TOO_LONG) return outputTooLarge(skill, context.settings().limits.output_bytes);
      return this.#explain(this.#redactor.shorten(thrown.message), note);
    }
    const error = asSkillError(thrown);
    if (!this.process) return error;
    // A server need not heed a cancellation, so only its end makes sure that a call which ran out of time stops.
    if (error.code === 'TIMEOUT') this.retire();
    if (error.code !== 'PROCESS_CRASHED') return error;
    return new SkillError(error.code, this.#explain(error.message + this.#lastWords()).message);
  }

  #lastWords(): string {
    const words = this.#mixed ? '' : this.process?.lastWords.trim();
    return words ? ` Its last words: ${words.slice(-MAX_LAST_WORDS)}` : '';
  }

  /** Adds to a server's words what the sandbox refused it, and the option that would allow that. */
  #explain(words: string, lastNote = ''): SkillError {
    const refused = this.process?.tree.takeRefusals().map((target) => this.#redactor.mask(target)) ?? [];
    const named = hostNamedIn(words, refused);
    const host = named ?? (this.#mixed ? undefined : likelyHost(words, refused));
    const notes = [
      this.process ? folderNote(words, this.#folders?.list ?? []) : '',
      host === undefined ? '' : hostNote(this.#options.skill, host),
      lastNote,
    ].join('');
    const message = notes ? sentence(words.trimEnd()) + notes : words;
    if (named !== undefined) return new SkillError('NETWORK_DENIED', message, { details: { host: named } });
    return new SkillError('SKILL_EXECUTION_FAILED', message, { retryable: true });
  }
}

/** A server with resources need not have templates. */
function noneIfUnknown(error: unknown): JsonObject {
  if (error instanceof RpcError && error.code === METHOD_NOT_FOUND) return {};
  throw error;
}

function wordsOf({ content }: JsonObject): string {
  const blocks = Array.isArray(content) ? content : [];
  return blocks.flatMap((block) => (isObject(block) && typeof block.text === 'string' ? block.text : [])).join('\n');
}
