import { NO_CODE } from '../../../build/no-code.js';
import type { Snapshot, Skill } from '../../../core/skill.js';
import { startFailure } from '../../../sandbox/process/failures.js';
import { GuestProcess } from '../../../sandbox/process/guest-process.js';
import type { RunnerContext } from '../../kind.js';

/** While scripts come. One stays when they have stopped, since a model may think for minutes between two. */
const SPARES = 3;
/** A boot slows whatever runs beside it, so a process is replaced when its script has ended, or has run this long. */
const REFILL_DELAY_MS = 500;
/** Time for the answer to be stored and sent. */
const ANSWER_MS = 10;

interface Spare {
  guest: GuestProcess;
  memoryMb: number;
  /** Gives why it is of no use, if it is not. */
  ready: Promise<string | undefined>;
}

/** Gives out confined processes that have never run anything, booted ahead. None is ever taken back. */
export class FreshProcesses {
  readonly #context: Pick<RunnerContext, 'openSandbox' | 'settings'>;
  #spares: Spare[] = [];
  #refilling = false;
  #idle: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(context: Pick<RunnerContext, 'openSandbox' | 'settings'>) {
    this.#context = context;
  }

  /** Whoever takes one kills it. Rejects with `SKILL_UNAVAILABLE`. */
  async take(skill: Skill): Promise<GuestProcess> {
    const { memory_mb } = skill.manifest.limits;
    const at = this.#spares.findIndex(({ guest, memoryMb }) => memoryMb === memory_mb && !guest.dying);
    const { guest, ready } = (at !== -1 && this.#spares.splice(at, 1)[0]) || (await this.#launch(skill));
    guest.hold(true);
    const fault = await ready;
    if (fault !== undefined) throw startFailure(skill, fault);
    const refill = (): void => void this.#addSpares(skill);
    const timer = setTimeout(refill, REFILL_DELAY_MS).unref();
    void guest.ended.then(() => {
      clearTimeout(timer);
      setTimeout(refill, ANSWER_MS).unref();
    });
    clearTimeout(this.#idle);
    this.#idle = setTimeout(() => this.#keep(1), this.#context.settings().limits.idle_ms).unref();
    return guest;
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#idle);
    this.#keep(0);
  }

  /** One at a time, so that they leave the cores to the calls. */
  async #addSpares(skill: Skill): Promise<void> {
    const fitting = (): Spare[] =>
      this.#spares.filter(({ guest, memoryMb }) => memoryMb === skill.manifest.limits.memory_mb && !guest.dying);
    if (this.#refilling) return;
    this.#refilling = true;
    try {
      while (!this.#closed && fitting().length < SPARES) {
        const spare = await this.#launch(skill);
        this.#spares.push(spare);
        if (this.#closed) this.#keep(0);
        if ((await spare.ready) !== undefined) break;
      }
    } catch {
      // The script that needs a process meets the same fault, and reports it.
    }
    this.#refilling = false;
  }

  #keep(count: number): void {
    for (const { guest } of this.#spares.splice(0, Math.max(this.#spares.length - count, 0))) guest.kill();
  }

  async #launch({ id, manifest }: Skill): Promise<Spare> {
    const memoryMb = manifest.limits.memory_mb;
    const guest = new GuestProcess((await this.#context.openSandbox()).launch({ memoryMb, offline: true }));
    void guest.ended.then(() => (this.#spares = this.#spares.filter((spare) => spare.guest !== guest)));
    return { guest, memoryMb, ready: admit(guest, id) };
  }
}

/** Caps its memory, and gives it no files. */
async function admit(guest: GuestProcess, skillId: string): Promise<string | undefined> {
  if (!(await guest.booted)) return `its process ${(await guest.ended).what}`;
  try {
    await guest.confined.admit(NO_CODE.ready as Snapshot, skillId);
    return undefined;
  } catch (error) {
    guest.kill();
    return (error as Error).message;
  }
}
