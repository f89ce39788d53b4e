import { Cancellation } from '../../../core/cancellation.js';
import type { Json } from '../../../core/json.js';
import { OPEN_INVOKES } from '../../../sandbox/process/attempt.js';
import { callSkill } from './call-skill.js';
import type { Entry } from './script-journal.js';
import type { ScriptRun } from './script-run.js';

interface Listener {
  onAnswer(entry: Entry, answer: object): void;
  /** No call is running or queued any more. */
  onQuiet(): void;
}

/** The calls that a script has made and that have not ended. A few run at once, and the others wait in order. */
export class OpenCalls {
  readonly #run: ScriptRun;
  readonly #listener: Listener;
  readonly #running = new Map<Entry, Cancellation>();
  #queued: { entry: Entry; input: Json }[] = [];

  constructor(run: ScriptRun, listener: Listener) {
    this.#run = run;
    this.#listener = listener;
  }

  get isQuiet(): boolean {
    return this.#running.size === 0;
  }

  add(entry: Entry, input: Json): void {
    if (this.#running.size < OPEN_INVOKES) void this.#make(entry, input);
    else this.#queued.push({ entry, input });
  }

  /** For a script that has returned: nobody is left to use what a read gives, but a write was still asked for. */
  cancelReads(): void {
    const { project, call } = this.#run;
    this.#queued = this.#queued.filter(({ entry }) => {
      const skill = project.resolver.find(call.caller, entry.skill ?? '');
      return entry.keyed || (skill && project.resolver.hasEffects(skill));
    });
    for (const [entry, cancellation] of this.#running) if (!entry.keyed) cancellation.cancel('cancelled');
  }

  /** Cancelling as a lost caller stops an effect that has not begun, and never interrupts one that has. */
  cancelAll(): void {
    this.#queued = [];
    // A script chooses its own pace, so its running out of time is no fault of the skills that it calls.
    for (const [entry, cancellation] of this.#running) cancellation.cancel(entry.keyed ? 'disconnected' : 'cancelled');
  }

  async #make(entry: Entry, input: Json): Promise<void> {
    const cancellation = new Cancellation();
    this.#running.set(entry, cancellation);
    try {
      const answer = await callSkill(this.#run, entry, input, cancellation);
      if (answer) this.#listener.onAnswer(entry, answer);
      // Calls that need no I/O would otherwise empty the queue without a turn for anything else.
      if (this.#queued.length > 0) await this.#run.control.breathe();
    } catch (error) {
      this.#run.control.interrupt(error);
    }
    this.#running.delete(entry);
    const next = this.#queued.shift();
    if (next) void this.#make(next.entry, next.input);
    else if (this.isQuiet) this.#listener.onQuiet();
  }
}
