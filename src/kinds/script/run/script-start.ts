import { hash } from 'node:crypto';
import { type Owner, ownerOf } from '../../../core/caller.js';
import { messageOf, SkillError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { HostScriptMessages } from '../../../core/script-messages.js';
import { type Fields, MIN_FRAME_BYTES } from '../../../sandbox/channel/channel.js';
import { ChannelViolation } from '../../../sandbox/channel/frame-decoder.js';
import type { Death } from '../../../sandbox/process/death.js';
import type { GuestProcess, Tenant } from '../../../sandbox/process/guest-process.js';
import { maxValuesIn, parseJson } from '../../../schema/parse-json.js';
import { refOf } from './call-skill.js';
import { diverged, overLimit, processFailure, thrownFailure } from './failures.js';
import { OpenCalls } from './open-calls.js';
import type { Entry } from './script-journal.js';
import type { ScriptRun } from './script-run.js';

const MAX_LOG_CHARS = 16_384;
const MAX_NAME_CHARS = 200;
const MAX_UNHASHED_CHARS = 200;
/** The host keeps all that passes to and from a script, so that is held to so many times `limits.output_bytes`. */
const TRAFFIC_FACTOR = 4;
/** What even the smallest message counts as, which bounds the number of timers and log lines too. */
const MESSAGE_BYTES = 256;

/** `halted` is for every end that `RunControl` knows of, a wait for a person included. */
export type Ending = { result: Json } | { lost: Death } | 'halted';

/** One process, running a script from its first line. Answers that the journal has are given again, in their order. */
export class ScriptStart implements Tenant {
  /** Settles once the process is killed and no call is open. */
  readonly ended: Promise<Ending>;
  readonly #run: ScriptRun;
  readonly #guest: GuestProcess;
  readonly #calls: OpenCalls;
  readonly #outputBytes: number;
  /** Every entry that has an answer, in the order of the answers. The first `#given` have been sent. */
  readonly #answered: Entry[];
  readonly #timers = new Set<NodeJS.Timeout>();
  #finish: (ending: Ending) => void = () => {};
  #ending: Ending | undefined;
  #given = 0;
  #givenAtPing: number | undefined;
  #lastId = 0;
  #callCount = 0;
  #trafficBytes = 0;
  #logChars = 0;

  constructor(run: ScriptRun, guest: GuestProcess) {
    const { project, journal, control, source } = run;
    this.#run = run;
    this.#guest = guest;
    this.#outputBytes = project.settings().limits.output_bytes;
    this.#answered = [...journal.entries.values()]
      .filter(({ answer }) => answer)
      .sort((a, b) => (a.answer?.order ?? 0) - (b.answer?.order ?? 0));
    this.#calls = new OpenCalls(run, {
      onAnswer: (entry, answer) => this.#answer(entry, answer),
      onQuiet: () => this.#onQuiet(),
    });
    const stopListening = control.onHalt(() => {
      this.#calls.cancelAll();
      this.#end('halted');
    });
    this.ended = new Promise<Ending>((resolve) => (this.#finish = resolve)).finally(stopListening);
    guest.tenant = this;
    // JSON text within JSON may double in size.
    guest.channel.allowFrames(Math.max(2 * this.#outputBytes + 1024, MIN_FRAME_BYTES));
    void guest.ended.then((death) => {
      if (this.#ending) return;
      if (death.external) this.#end({ lost: death });
      else this.#fail(processFailure(run, death));
    });
    const { seed, startedAt: at } = journal.plan;
    if (control.failure || control.interruption) this.#end('halted');
    else this.#send('script.run', { code: source.javascript, seed, at, outputBytes: this.#outputBytes });
  }

  onNotification(method: string, params: Fields, bytes: number): void {
    if (this.#ending || !this.#charge(bytes)) return;
    if (method === 'script.call') this.#onCall(params);
    else if (method === 'script.sleep') this.#onSleep(params);
    else if (method === 'script.idle') this.#onIdle();
    else if (method === 'script.returned') this.#onReturn(params);
    else if (method === 'script.threw') this.#fail(thrownFailure(this.#run, params));
    else if (method === 'log') this.#log(String(params.message));
    else if (!method.startsWith('net.')) throw new ChannelViolation('a notification is unknown');
    else this.#fail(new SkillError('NETWORK_DENIED', 'A script has no network. Call a skill that makes the request.'));
  }

  onRequest(): Promise<Json> {
    throw new ChannelViolation('a script makes no requests');
  }

  onReply(): void {
    throw new ChannelViolation('a script was asked nothing');
  }

  ownerOf(): Owner {
    return ownerOf(this.#run.call.caller);
  }

  /** A script's time runs on while its large messages wait to be read. */
  onWaited(): void {}

  onOutput(_level: unknown, text: string): void {
    if (!this.#ending) this.#charge(text.length);
  }

  #onCall({ id, skill, input }: Fields): void {
    if (typeof skill !== 'string' || typeof input !== 'string') throw new ChannelViolation('a call is malformed');
    const maxCalls = this.#run.skill.manifest.script?.max_calls ?? 0;
    if (++this.#callCount > maxCalls) return this.#fail(overLimit(`made over ${maxCalls} calls`, 'script.max_calls'));
    const value = this.#parse(input);
    const asked = `${skill}\n${input}`;
    const digest = asked.length > MAX_UNHASHED_CHARS ? hash('sha256', asked, 'base64url') : asked;
    const entry = value !== undefined && this.#entryFor(id, digest);
    if (!entry || entry.answer) return;
    entry.skill ??= refOf(this.#run, skill.slice(0, MAX_NAME_CHARS));
    this.#calls.add(entry, value);
  }

  #onSleep({ id, ms }: Fields): void {
    const entry = this.#entryFor(id, 'timer');
    if (!entry || entry.answer) return;
    const timer = setTimeout(
      () => {
        this.#timers.delete(timer);
        this.#answer(entry, {});
      },
      Math.min(Math.max(Number(ms) || 0, 0), 2 ** 31 - 1),
    );
    this.#timers.add(timer);
  }

  /** Gives undefined, and fails the run, if an earlier start asked for something else at this point. */
  #entryFor(given: unknown, digest: string): Entry | undefined {
    const id = ++this.#lastId;
    if (given !== id) throw new ChannelViolation('a call is out of order');
    const { journal } = this.#run;
    const entry = journal.entries.get(id) ?? { id, digest };
    if (entry.digest !== digest) this.#fail(diverged());
    else if (!journal.entries.has(id)) journal.note(entry);
    this.#giveAnswers();
    return this.#ending ? undefined : entry;
  }

  #answer(entry: Entry, answer: object): void {
    entry.answer = { order: this.#answered.length, at: Date.now(), text: JSON.stringify(answer) };
    this.#answered.push(entry);
    this.#run.journal.note(entry);
    this.#giveAnswers();
  }

  /** An answer waits until the script has asked for it, and so do all after it. */
  #giveAnswers(): void {
    for (let next = this.#answered[this.#given]; next?.answer; next = this.#answered[++this.#given]) {
      const { id, answer } = next;
      if (id > this.#lastId || this.#ending || !this.#charge(answer.text.length)) return;
      this.#send('script.answer', { id, at: answer.at, text: answer.text });
    }
  }

  #onQuiet(): void {
    if (this.#ending) return this.#finish(this.#ending);
    if (this.#run.control.waits.length === 0 || this.#givenAtPing !== undefined) return;
    this.#givenAtPing = this.#given;
    this.#send('script.ping', {});
  }

  /** A script pauses only when it can do nothing more, so that a person sees all of its parallel calls at once. */
  #onIdle(): void {
    const unchanged = this.#givenAtPing === this.#given;
    this.#givenAtPing = undefined;
    if (!this.#calls.isQuiet) return;
    if (unchanged) this.#end('halted');
    else this.#onQuiet();
  }

  #onReturn({ result: text }: Fields): void {
    const result = this.#parse(String(text));
    if (result === undefined) return;
    if (!this.#calls.isQuiet) this.#run.logs.push('[The script returned before its calls had ended. Await them.]');
    this.#calls.cancelReads();
    this.#end({ result });
  }

  #parse(text: string): Json | undefined {
    try {
      return parseJson(text, maxValuesIn(this.#outputBytes)) as Json;
    } catch (error) {
      this.#fail(new SkillError('INVALID_OUTPUT', `The script gave a value that is refused: ${messageOf(error)}`));
      return undefined;
    }
  }

  #log(line: string): void {
    const room = MAX_LOG_CHARS - this.#logChars;
    if (room <= 0) return;
    this.#logChars += line.length + 1;
    this.#run.logs.push(line.slice(0, room));
    if (this.#logChars >= MAX_LOG_CHARS) this.#run.logs.push(`[The log is cut at ${MAX_LOG_CHARS} characters.]`);
  }

  #charge(bytes: number): boolean {
    const max = Math.max(TRAFFIC_FACTOR * this.#outputBytes, 16 * MIN_FRAME_BYTES);
    if ((this.#trafficBytes += Math.max(bytes, MESSAGE_BYTES)) <= max) return true;
    this.#fail(overLimit(`sent, received and printed over ${max} bytes`, 'limits.output_bytes'));
    return false;
  }

  #fail(error: SkillError): void {
    this.#run.control.fail(error.toJSON());
  }

  #end(ending: Ending): void {
    this.#ending ??= ending;
    this.#guest.kill();
    for (const timer of this.#timers) clearTimeout(timer);
    if (this.#calls.isQuiet) this.#finish(this.#ending);
  }

  #send<Method extends keyof HostScriptMessages>(method: Method, params: HostScriptMessages[Method]): void {
    this.#guest.channel.notify(method, params);
  }
}
