import type { Call, OpenEffect } from '../../core/call.js';
import { ownerOf } from '../../core/caller.js';
import type { CallResult } from '../../core/result.js';
import { IndexedSet } from '../../core/indexed-set.js';
import type { Database, SqlValue, Statement } from '../../store/database.js';
import { type Lease, OWNER_IS_GONE } from '../../store/lease.js';
import { type CallLog, OUTCOME_COLUMNS, outcomeValues, stepOf } from '../../telemetry/call-log.js';
import { findOrphan } from './orphans.js';

/** A commit costs as much as a quick call. Busy calls wait for others to share it, for a small part of their own time. */
const GATHER = { leastMs: 1, mostMs: 4, share: 0.25 };
const CHECKPOINT_MS = 100;

const INSERT_RUNNING = `INSERT INTO calls (status, effect, owner, id, trace_id, parent_id, skill, version, caller, door, started_at, input, step)
  VALUES ('running', 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`;
/** An entry that database format 14 left ends before this. */
const STEP_AT = 9;
const END_RUNNING = `UPDATE calls SET status = 'done', ${OUTCOME_COLUMNS.map((column) => `${column} = ?`).join(', ')}
  WHERE id = ? AND status = 'running'`;
const ERASE_INPUT = `UPDATE calls SET input = NULL WHERE id = ? AND status = 'done' AND coalesce(error_code, '') <> 'OUTCOME_UNKNOWN'`;
const TRIM = 'DELETE FROM effect_batches WHERE owner = ? AND number <= ?';

/** Without `keepsInputs`, an input is there only in case its call's outcome becomes unknown. */
type Entries = [begun: SqlValue[][], ended: SqlValue[][], keepsInputs?: boolean];

interface Orphaned {
  caller: string;
  skill: string;
}

interface Gathering {
  effects: OpenEffect[];
  written: Promise<Orphaned[]>;
  settle: (write: Promise<Orphaned[]>) => void;
}

/**
 * Records side effects without a key before they begin, many to a row. Most end within moments, and then enter the call
 * log like any other call, at a third of the cost of a row that is written first and updated later. One that runs on
 * gets such a row at a checkpoint.
 */
export class EffectLog {
  readonly #lease: Lease;
  readonly #callLog: CallLog;
  readonly #keepsInputs: () => boolean;
  readonly #open = new IndexedSet<OpenEffect>();
  #gathering: Gathering | undefined;
  #ended: SqlValue[][] = [];
  #lastBatch = 0;
  #lastWritten = 0;
  /** How long the call that ended last took. */
  #callMs = 0;
  #due = false;
  #gatherTimer: NodeJS.Timeout | undefined;
  #checkpointTimer: NodeJS.Timeout | undefined;

  constructor(lease: Lease, callLog: CallLog, keepsInputs: () => boolean) {
    this.#keepsInputs = keepsInputs;
    this.#lease = lease;
    this.#callLog = callLog;
  }

  /** Resolves once the call is recorded, with whether its caller has an orphan that it might be a resend of. */
  async begin(call: Call, input: string): Promise<boolean> {
    const { id, traceId, lineage, skillId, skill, caller, startedAt } = call;
    const parentId = lineage?.parentId ?? null;
    const row = [
      id,
      traceId,
      parentId,
      skillId,
      skill?.version ?? null,
      ownerOf(caller),
      caller.door,
      startedAt,
      input,
      stepOf(call),
    ];
    const effect: OpenEffect = { call, row, owner: this.#lease.owner, batch: this.#lastBatch + 1, place: -1 };
    const gathering = (this.#gathering ??= startGathering());
    gathering.effects.push(effect);
    this.#schedule();
    this.#open.add((call.journal.effect = effect));
    const orphans = await gathering.written;
    return orphans.some((orphan) => orphan.caller === ownerOf(caller) && orphan.skill === skillId);
  }

  /** For a call that has begun here, whether or not it has got a row since. */
  end(effect: OpenEffect, result: CallResult): void {
    this.#open.delete(effect);
    this.#callMs = result.duration_ms;
    if (effect.call.journal.hasRow) return;
    this.#ended.push([...outcomeValues(result), effect.call.id]);
    this.#schedule();
  }

  /** Gives the call a row of its own. The statement may be repeated, so it can lead any write that needs that row. */
  promote({ call, row }: OpenEffect): Statement {
    call.journal.hasRow = true;
    return { sql: INSERT_RUNNING, params: [this.#lease.owner, ...row] };
  }

  /** Comes after the last call has ended, and before the call log closes. */
  close(): void {
    clearTimeout(this.#gatherTimer);
    clearTimeout(this.#checkpointTimer);
    if (this.#lastBatch > 0) this.#checkpoint(this.#lastBatch);
  }

  /** While earlier calls still keep the processes busy, more can gather at no cost in time. */
  #schedule(): void {
    const gathered = this.#gathering?.effects.length ?? 0;
    if (gathered === 0 || gathered < this.#open.size - gathered) {
      const ms = Math.min(Math.max(Math.floor(this.#callMs * GATHER.share), GATHER.leastMs), GATHER.mostMs);
      this.#gatherTimer ??= setTimeout(this.#write, ms);
    } else if (!this.#due) {
      this.#due = true;
      setImmediate(this.#write);
    }
  }

  readonly #write = (): void => {
    const gathering = this.#gathering;
    const effects = gathering?.effects ?? [];
    const entries: Entries = [effects.map(({ row }) => row), this.#ended, this.#keepsInputs()];
    clearTimeout(this.#gatherTimer);
    this.#gatherTimer = this.#gathering = undefined;
    this.#due = false;
    if (effects.length + this.#ended.length === 0) return;
    this.#ended = [];
    const sql = 'INSERT INTO effect_batches (owner, number, entries) VALUES (?, ?, ?)';
    const batch = ++this.#lastBatch;
    const insert = { sql, params: [this.#lease.owner, batch, JSON.stringify(entries)] };
    const calls = new Map(effects.map(({ call }) => [`${call.skillId} ${ownerOf(call.caller)}`, call]));
    const write = this.#lease.take<Orphaned>([insert, ...Array.from(calls.values(), findOrphan)]);
    write.then(
      () => {
        this.#lastWritten = batch;
        this.#checkpointLater();
      },
      // Endings that are lost here still reach the call log.
      () => this.#forget(effects),
    );
    gathering?.settle(write as Promise<Orphaned[]>);
  };

  /** These calls never begin, so the call log may drop them like others while the store stays unusable. */
  #forget(effects: OpenEffect[]): void {
    for (const effect of effects) {
      this.#open.delete(effect);
      effect.call.journal.effect = undefined;
    }
  }

  #checkpointLater(): void {
    if (this.#checkpointTimer) return;
    const upTo = this.#lastWritten;
    this.#checkpointTimer = setTimeout(() => {
      this.#checkpointTimer = undefined;
      this.#checkpoint(upTo);
      if (this.#lastWritten > upTo) this.#checkpointLater();
    }, CHECKPOINT_MS).unref();
  }

  /** The call log commits these together with the calls that have ended, so each call is always in one of the two. */
  #checkpoint(upTo: number): void {
    const lasting = [...this.#open].filter(({ batch }) => batch <= upTo);
    for (const effect of lasting) this.#open.delete(effect);
    this.#callLog.update([
      ...lasting.map((effect) => this.promote(effect)),
      { sql: TRIM, params: [this.#lease.owner, upTo] },
    ]);
  }
}

/** Turns what dead processes left here into rows of the call log. The calls that had not ended are left running. */
export async function replayEffects(db: Database, lease: Lease): Promise<void> {
  const batches = await db.read<{ owner: string; number: number; entries: string }>(
    `SELECT owner, number, entries FROM effect_batches WHERE owner <> ? AND ${OWNER_IS_GONE} ORDER BY owner, number`,
    [lease.owner, Date.now()],
  );
  if (batches.length === 0) return;
  await db.write(
    batches.flatMap(({ owner, number, entries }) => {
      const [begun, ended, keepsInputs = true] = JSON.parse(entries) as Entries;
      return [
        { sql: INSERT_RUNNING, each: begun.map((row) => [owner, ...row.slice(0, STEP_AT), row[STEP_AT] ?? null]) },
        { sql: END_RUNNING, each: ended.map(withAllColumns) },
        { sql: ERASE_INPUT, each: keepsInputs ? [] : ended.map((values) => values.slice(-1)) },
        { sql: TRIM, params: [owner, number] },
      ];
    }),
  );
}

/** An entry that database format 14 left has no verdict. Its last value is the call's id. */
function withAllColumns(entry: SqlValue[]): SqlValue[] {
  const values = entry.slice(0, -1);
  return [...OUTCOME_COLUMNS.map((_, at) => values[at] ?? null), ...entry.slice(-1)];
}

function startGathering(): Gathering {
  let settle: Gathering['settle'] = () => {};
  const written = new Promise<Orphaned[]>((resolve) => (settle = resolve));
  return { effects: [], written, settle };
}
