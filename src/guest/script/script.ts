import { setImmediate } from 'node:timers';
import { inspect } from 'node:util';
import { runInThisContext } from 'node:vm';
import type { ErrorBody } from '../../core/errors.js';
import type { GuestScriptMessages, HostScriptMessages, ScriptThrown } from '../../core/script-messages.js';
import { encodeOutput, encodeValue } from '../encode-output.js';
import type { HostLink } from '../host-link.js';
import { installChance, installClock, installTimers, replace } from './replayable.js';

const MAX_TEXT = 4000;
/** JavaScript itself reads these of any object. */
const NOT_SKILLS = new Set(['then', 'toJSON']);

interface Answer {
  output?: unknown;
  error?: ErrorBody;
  callId?: string;
}

/** Runs the one script of this process's life. */
export class Script {
  readonly #link: HostLink;
  readonly #open = new Map<number, (answer: Answer) => void>();
  /** The errors that calls have thrown, each with the number of its call. */
  readonly #failures = new WeakMap<object, number>();
  readonly #inbox: (() => void)[] = [];
  #moveClock: (time: number) => void = () => {};
  #outputBytes = 0;
  #lastId = 0;
  #busy = false;
  #ended = false;

  constructor(link: HostLink) {
    this.#link = link;
  }

  /** Each message gets a turn of the event loop to itself, so it does not matter which of them arrived together. */
  receive(method: string, params: unknown): void {
    this.#inbox.push(() => {
      if (method === 'script.run') this.#run(params as HostScriptMessages['script.run']);
      else if (method === 'script.answer') this.#answer(params as HostScriptMessages['script.answer']);
      else this.#send('script.idle', {});
    });
    if (!this.#busy) this.#next();
  }

  readonly #next = (): void => {
    const work = this.#inbox.shift();
    this.#busy = work !== undefined;
    if (!work || this.#ended) return;
    setImmediate(this.#next);
    try {
      work();
    } catch (error) {
      this.#fail(error);
    }
  };

  #run({ code, seed, at, outputBytes }: HostScriptMessages['script.run']): void {
    this.#outputBytes = outputBytes;
    this.#moveClock = installClock(at);
    installChance(seed);
    installTimers((ms, wake) => {
      const id = this.#expect(wake);
      this.#send('script.sleep', { id, ms: Math.min(ms, 2 ** 31 - 1) });
      return id;
    }, this.#moveClock);
    replace('fetch', () => {
      throw new Error('A script has no network. Call a skill that makes the request.');
    });
    const skillNamed = (_: object, name: string | symbol): unknown =>
      typeof name === 'symbol' || NOT_SKILLS.has(name) ? undefined : (input: unknown = {}) => this.#call(name, input);
    replace('skills', new Proxy({}, { get: skillNamed }));
    process.on('uncaughtException', (error) => this.#fail(error));
    // A failed call may be awaited later, and the list of calls shows it if it never is.
    process.on('unhandledRejection', (error) => this.#failures.has(error as object) || this.#fail(error));
    process.on('rejectionHandled', () => {});
    const main = runInThisContext(code, { filename: 'script.js' }) as () => Promise<unknown>;
    main().then(
      (value) => this.#return(value),
      (error: unknown) => this.#fail(error),
    );
  }

  #call(skill: string, given: unknown): Promise<unknown> {
    // Made now, while the stack still holds the script's line.
    const failure = new Error();
    return new Promise((resolve, reject) => {
      const input = encodeValue(given, 'input') ?? 'null';
      if (Buffer.byteLength(input) > this.#outputBytes)
        throw new RangeError(`The input for "${skill}" is over ${this.#outputBytes} bytes. Send less at a time.`);
      const id = this.#expect(({ output, error, callId }) => {
        if (!error) return resolve(output);
        this.#failures.set(Object.assign(failure, error, { callId }), id);
        reject(failure);
      });
      this.#send('script.call', { id, skill, input });
    });
  }

  #expect(settle: (answer: Answer) => void): number {
    this.#open.set(++this.#lastId, settle);
    return this.#lastId;
  }

  #answer({ id, at, text }: HostScriptMessages['script.answer']): void {
    const settle = this.#open.get(id);
    this.#open.delete(id);
    this.#moveClock(at);
    settle?.(JSON.parse(text) as Answer);
  }

  #return(value: unknown): void {
    const result = encodeOutput(value, this.#outputBytes);
    if (typeof result === 'string') this.#send('script.returned', { result });
    else this.#send('script.threw', result as ScriptThrown);
    this.#ended = true;
  }

  #fail(error: unknown): void {
    const known = error instanceof Error;
    const message = known ? `${error.name}: ${error.message}` : `It threw ${inspect(error)}`;
    this.#send('script.threw', {
      kind: 'error',
      message: message.slice(0, MAX_TEXT),
      stack: known ? String(error.stack).slice(-MAX_TEXT) : undefined,
      call: this.#failures.get(error as object),
    });
    this.#ended = true;
  }

  #send<Method extends keyof GuestScriptMessages>(method: Method, params: GuestScriptMessages[Method]): void {
    if (!this.#ended) this.#link.send(method, params);
  }
}
