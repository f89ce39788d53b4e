import type { Call, Progress } from '../../core/call.js';
import type { Log, LogLevel } from '../../core/log.js';
import type { Fields } from '../channel/channel.js';
import { ChannelViolation } from '../channel/frame-decoder.js';
import type { Snapshot } from '../../core/skill.js';
import { withRealFiles } from './real-files.js';
import type { Death } from './death.js';
import type { Redactor } from './redactor.js';

const MIB = 1024 * 1024;
const MAX_PROGRESS_TEXT = 1000;
/** Even an empty message costs the host something. */
const MIN_MESSAGE_BYTES = 128;
const FLOOD_BYTES = 16 * MIB;
/** Each call adds this much to the allowance, so that a busy skill is not mistaken for a flood. */
const BYTES_PER_CALL = 16 * 1024;
const LEVELS = new Set<unknown>(['debug', 'info', 'warn', 'error']);
const FLOOD: Death = {
  code: 'TOO_LARGE',
  what: `was ended for flooding the log (the limit is ${FLOOD_BYTES / MIB} MiB in a burst). Print less`,
};

/** What one process prints, logs and reports. Past one rate lines are dropped; past another the process is ended. */
export class SkillOutput {
  readonly #skillId: string;
  readonly #log: Log;
  readonly #redactor: Redactor;
  /** The unfinished last line of descriptor 1 and of descriptor 2. */
  readonly #unfinished = new Map<boolean, { level: LogLevel; text: string }>();
  readonly #onFlood: (death: Death) => void;
  readonly #logged = new Allowance(MIB, MIB / 8);
  readonly #received = new Allowance(FLOOD_BYTES, MIB);
  readonly #origins: Snapshot['origins'];
  #warnedAt = -Infinity;

  constructor(
    skillId: string,
    log: Log,
    redactor: Redactor,
    onFlood: (death: Death) => void,
    origins?: Snapshot['origins'],
  ) {
    this.#origins = origins;
    this.#skillId = skillId;
    this.#log = log;
    this.#redactor = redactor;
    this.#onFlood = onFlood;
  }

  creditCall(): void {
    this.#received.add(BYTES_PER_CALL);
  }

  /** Counts a message that the host did not ask for. */
  charge(bytes: number): void {
    if (!this.#received.take(Math.max(bytes, MIN_MESSAGE_BYTES))) this.#onFlood(FLOOD);
  }

  onLog({ level, message }: Fields, call: Call | undefined): void {
    if (!LEVELS.has(level) || typeof message !== 'string') throw new ChannelViolation('a log line is malformed');
    this.#print(level as LogLevel, this.#redactor.shorten(message), call);
  }

  /** A chunk may end anywhere, even inside a secret, so wait for the end of the line. */
  onText(level: LogLevel, chunk: string, call: Call | undefined): void {
    this.charge(chunk.length);
    const isStdout = level === 'info';
    const text = this.#redactor.mask((this.#unfinished.get(isStdout)?.text ?? '') + chunk);
    const end = text.lastIndexOf('\n') + 1;
    this.#unfinished.set(isStdout, { level, text: text.slice(end, end + this.#redactor.textLength) });
    for (const line of text.slice(0, end).split('\n')) {
      if (line !== '' && !this.#print(level, this.#redactor.shorten(line), call)) return;
    }
  }

  /** The end of a text. It is masked first, since a secret that is cut would no longer be found. */
  tail(text: string, length: number): string {
    return this.#redactor.mask(text).slice(-length);
  }

  /** The process has ended. */
  flush(): void {
    for (const { level, text } of this.#unfinished.values()) if (text) this.onLog({ level, message: text }, undefined);
  }

  onProgress({ done, total, message }: Fields, call: Call | undefined): void {
    if (!Number.isFinite(done)) throw new ChannelViolation('a progress report is malformed');
    const progress: Progress = { done: done as number };
    if (Number.isFinite(total)) progress.total = total as number;
    if (typeof message === 'string') progress.message = this.#redactor.shorten(message, MAX_PROGRESS_TEXT);
    try {
      call?.onProgress?.(progress);
    } catch (error) {
      this.write('warn', `A progress listener threw: ${String(error)}`, call);
    }
  }

  /** For Skillyard's own lines about this process, which are never dropped. */
  write(level: LogLevel, text: string, call?: Call): void {
    const masked = call?.invokerSecrets?.reduce((so, secrets) => secrets.mask(so), text) ?? text;
    const message = withRealFiles(masked, this.#origins);
    this.#log({ level, message, skill: this.#skillId, ...(call && { call_id: call.id, trace_id: call.traceId }) });
  }

  #print(level: LogLevel, line: string, call: Call | undefined): boolean {
    if (this.#logged.take(Math.max(line.length, MIN_MESSAGE_BYTES))) {
      this.write(level, line, call);
      return true;
    }
    if (performance.now() - this.#warnedAt > 10_000) {
      this.#warnedAt = performance.now();
      this.write('warn', 'The skill prints faster than the log takes, so lines are being dropped.', call);
    }
    return false;
  }
}

/** A token bucket. */
class Allowance {
  readonly #burst: number;
  readonly #perMs: number;
  #left: number;
  #filledAt = performance.now();

  constructor(burst: number, perSecond: number) {
    this.#burst = burst;
    this.#left = burst;
    this.#perMs = perSecond / 1000;
  }

  add(amount: number): void {
    this.#left = Math.min(this.#left + amount, this.#burst);
  }

  take(amount: number): boolean {
    const now = performance.now();
    this.add((now - this.#filledAt) * this.#perMs);
    this.#filledAt = now;
    if (amount > this.#left) return false;
    this.#left -= amount;
    return true;
  }
}
