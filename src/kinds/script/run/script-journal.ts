import { randomBytes } from 'node:crypto';
import type { ErrorBody } from '../../../core/errors.js';
import type { RunnerContext } from '../../kind.js';
import { RunJournal } from '../../workflow/run/run-journal.js';

/** What stays the same however often a script starts. */
export interface ScriptPlan {
  seed: string;
  startedAt: number;
}

/** One call or timer of a script. Plain JSON. */
export interface Entry {
  id: number;
  /** Of what the script asked for. A later start must ask for the same. */
  digest: string;
  /** The name that was called. A timer has none. */
  skill?: string;
  /** The call may change something. */
  effect?: boolean;
  /** It is made, or was, under a key derived from the script's call. */
  keyed?: boolean;
  callId?: string;
  /** `ok`, or the code of its error. */
  outcome?: string;
  /** It failed, but may have taken effect. */
  inDoubt?: boolean;
  degraded?: string;
  /** What the script was told, as which of its answers, and at what time. */
  answer?: { order: number; at: number; text: string };
}

type Stored = RunJournal<ScriptPlan, Entry>;

/**
 * A script's entries, in a workflow's journal. They are written only before a keyed call and before a pause, since
 * nothing outside depends on them until then. So a script that only reads writes none.
 */
export class ScriptJournal {
  readonly plan: ScriptPlan;
  readonly failure: ErrorBody | undefined;
  readonly spentMs: number;
  readonly entries = new Map<number, Entry>();
  readonly #open: (() => Promise<Stored>) | undefined;
  readonly #unsaved = new Set<Entry>();
  #stored: Promise<Stored> | undefined;

  /** Without `store`, the entries last only as long as this process runs the call. */
  static async open(store?: {
    project: RunnerContext;
    id: string;
    resumed: boolean;
    makeResumable: () => Promise<void>;
  }): Promise<ScriptJournal> {
    const plan = { seed: randomBytes(16).toString('hex'), startedAt: Date.now() };
    if (!store) return new ScriptJournal(plan);
    const open = (): Promise<Stored> => RunJournal.open(store.project, store.id, store.resumed, () => plan);
    if (!store.resumed) return new ScriptJournal(plan, () => store.makeResumable().then(open));
    const stored = await open();
    return new ScriptJournal(stored.plan, open, stored);
  }

  private constructor(plan: ScriptPlan, open?: () => Promise<Stored>, stored?: Stored) {
    this.plan = plan;
    this.#open = open;
    this.#stored = stored && Promise.resolve(stored);
    this.failure = stored?.failure;
    this.spentMs = stored?.spentMs ?? 0;
    for (const entry of stored?.outcomes() ?? []) this.entries.set(entry.id, entry);
  }

  get isDurable(): boolean {
    return this.#open !== undefined;
  }

  get wasWritten(): boolean {
    return this.#stored !== undefined;
  }

  /** Takes a new entry, or one that has changed. */
  note(entry: Entry): void {
    this.entries.set(entry.id, entry);
    this.#unsaved.add(entry);
  }

  /** Writes follow one another, and none follows one that failed, so the stored answers never have a gap. */
  async save(): Promise<void> {
    if (!this.#open) return;
    await (this.#stored = (this.#stored ?? this.#open()).then(async (stored) => {
      const entries = [...this.#unsaved];
      this.#unsaved.clear();
      if (entries.length > 0) await stored.recordAll(entries.map((entry) => [String(entry.id), entry]));
      return stored;
    }));
  }

  async recordFailure(failure: ErrorBody): Promise<void> {
    await (await this.#stored)?.recordFailure(failure);
  }

  async recordTime(): Promise<void> {
    await (await this.#stored)?.recordTime();
  }
}
