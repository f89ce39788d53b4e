import type { Settings } from '../config/settings.js';
import type { Call, OpenEffect } from '../core/call.js';
import { needsSettling } from '../core/call-record.js';
import { ownerOf } from '../core/caller.js';
import { type ErrorCode, messageOf } from '../core/errors.js';
import { storedInput, storedResult } from '../core/invoker-secrets.js';
import type { Log } from '../core/log.js';
import type { CallResult } from '../core/result.js';
import { coveredFailureOf, verdictOf } from '../core/verdict.js';
import type { Database, SqlValue, Statement } from '../store/database.js';
import { reasonOf } from './error-reason.js';
import { Batch, mayBeRevised } from './rollups/batch.js';
import type { Outcome } from './rollups/rollup.js';

const FLUSH_MS = 100;
/** With larger batches, waiting rows would reach the old heap, which costs more to collect. */
const FLUSH_ROWS = 250;
const RETRY_MS = 1000;
const MAX_ROWS = 100_000;
const MAX_PAYLOAD_CHARS = 64 * 1024 * 1024;
const MESSAGE_CHARS = 500;

/** The columns that `outcomeValues` fills. */
export const OUTCOME_COLUMNS = [
  'version',
  'attempts',
  'duration_ms',
  'error_code',
  'error_message',
  'degraded',
  'replayed',
  'verdict',
  'cause_code',
  'cause_fault',
  'error_reason',
];

const COLUMNS = [
  'id',
  'trace_id',
  'parent_id',
  'skill',
  'caller',
  'door',
  'started_at',
  'input',
  'result',
  ...OUTCOME_COLUMNS,
  'step',
  'effect',
];
const VERDICT_AT = COLUMNS.indexOf('verdict');
/**
 * An existing row is kept, with one exception: this process stalled, another marked the call's outcome as unknown, and
 * nobody has settled it yet.
 */
const insert = (countedCode: string): string =>
  `INSERT INTO calls (status, counted_code, ${COLUMNS.join(', ')}) VALUES ('done', '${countedCode}'${', ?'.repeat(COLUMNS.length)})
    ON CONFLICT (id) DO UPDATE SET status = 'done', input = excluded.input, result = excluded.result,
    ${OUTCOME_COLUMNS.map((column) => `${column} = excluded.${column}`).join(', ')}
    WHERE excluded.effect = 1 AND calls.owner IS NOT NULL`;
const INSERT_COUNTED = insert('*');
const INSERT_UNCOUNTED = insert('?');

/** Writes finished calls in batches, off the path of the calls themselves. */
export class CallLog {
  readonly #db: Database;
  readonly #settings: () => Settings;
  readonly #log: Log;
  #rows: SqlValue[][] = [];
  #updates: Statement[] = [];
  /** Of the side effects among the rows. */
  #oldestEffect: OpenEffect | undefined;
  #payloadChars = 0;
  #dropped = 0;
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> | undefined;
  #closed = false;
  /** Why the last batch could not be written. */
  failure: string | undefined;

  constructor(db: Database, settings: () => Settings, log: Log) {
    this.#db = db;
    this.#settings = settings;
    this.#log = log;
  }

  add(call: Call, result: CallResult): void {
    if (this.#rows.length >= MAX_ROWS && !call.journal.effect) {
      this.#dropped++;
      return;
    }
    const payloads = this.#settings().call_log.payloads && this.#payloadChars < MAX_PAYLOAD_CHARS;
    const input = ((payloads || needsSettling(result)) && storedInput(call)) || null;
    const resultJson = payloads ? JSON.stringify(storedResult(call.invokerSecrets, result)) : null;
    this.#payloadChars += (input?.length ?? 0) + (resultJson?.length ?? 0);
    const { id, traceId, skillId, caller, startedAt } = call;
    this.#rows.push([
      id,
      traceId,
      call.lineage?.parentId ?? null,
      skillId,
      ownerOf(caller),
      caller.door,
      startedAt,
      input,
      resultJson,
      ...outcomeValues(result),
      stepOf(call),
      call.journal.effect ? 1 : 0,
    ]);
    this.#noteEffect(call.journal.effect);
    if (this.#rows.length >= FLUSH_ROWS && !this.#writing && !this.failure) void this.flush();
    else this.#schedule();
  }

  /** Finishes a row that was written before its call ran. It is tried until it succeeds, and never dropped. */
  update(statements: Statement[]): void {
    this.#updates.push(...statements);
    this.#schedule();
  }

  /** Resolves once everything added so far has been tried. */
  async flush(): Promise<void> {
    while (this.#writing) await this.#writing;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#rows.length + this.#updates.length === 0) return;
    this.#writing = this.#write().finally(() => (this.#writing = undefined));
    await this.#writing;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.flush();
    const lost = this.#rows.length + this.#updates.length + this.#dropped;
    if (lost > 0) this.#log({ level: 'error', message: `The outcome of ${lost} calls is missing from the call log.` });
  }

  #noteEffect(effect: OpenEffect | undefined): void {
    if (effect && effect.batch < (this.#oldestEffect?.batch ?? Infinity)) this.#oldestEffect = effect;
  }

  #schedule(): void {
    if (this.#timer || this.#closed) return;
    this.#timer = setTimeout(() => void this.flush(), this.failure ? RETRY_MS : FLUSH_MS);
    // A program that never closes its yard still gets its log, but is not kept alive by a broken disk.
    if (this.failure) this.#timer.unref();
  }

  async #write(): Promise<void> {
    const rows = this.#rows.splice(0);
    const updates = this.#updates.splice(0);
    const payloadChars = this.#payloadChars;
    const oldest = this.#oldestEffect;
    this.#oldestEffect = undefined;
    try {
      const written = await this.#db.write([
        ...(oldest ? [notTakenOver(oldest)] : []),
        ...insertions(rows),
        ...updates,
      ]);
      // The rollups may have these calls already, so `rollUp` must look at each.
      if (!written) await this.#db.write([{ sql: INSERT_UNCOUNTED, each: rows }, ...updates]);
      if (this.#dropped > 0) {
        this.#log({
          level: 'error',
          message: `${this.#dropped} calls that had no effect are missing from the call log.`,
        });
      }
      this.failure = undefined;
      this.#dropped = 0;
      this.#payloadChars -= payloadChars;
    } catch (error) {
      if (!this.failure) this.#log({ level: 'error', message: `Cannot write the call log: ${messageOf(error)}` });
      this.failure = messageOf(error);
      this.#rows = rows.concat(this.#rows);
      this.#noteEffect(oldest);
      this.#updates = updates.concat(this.#updates);
      this.#schedule();
    }
  }
}

/** Null for a call that no skill made, as with an event's. Empty for one that a skill made outside any step. */
export function stepOf({ lineage }: Call): string | null {
  return lineage?.chain.length ? (lineage.step ?? '') : null;
}

export function outcomeValues(result: CallResult): SqlValue[] {
  const { version = null, attempts, duration_ms } = result;
  const replayed = result.replayed ? 1 : 0;
  const verdict = verdictOf(result);
  if (!result.ok) {
    const { error } = result;
    const message = loggedMessage(error);
    return [version, attempts, duration_ms, error.code, message, null, replayed, verdict, null, null, reasonOf(error)];
  }
  const cause = coveredFailureOf(result);
  const message = cause ? loggedMessage(cause) : null;
  const degraded = result.degraded?.reason ?? null;
  return [
    version,
    attempts,
    duration_ms,
    null,
    message,
    degraded,
    replayed,
    verdict,
    cause?.code ?? null,
    cause?.fault ?? null,
    null,
  ];
}

function loggedMessage({ code, message }: { code: ErrorCode | undefined; message: string | undefined }): string | null {
  // These two messages quote the values at fault, and the log holds no inputs or outputs.
  if (code === 'INVALID_INPUT' || code === 'INVALID_OUTPUT') return null;
  return message?.slice(0, MESSAGE_CHARS) ?? null;
}

/** A process that takes this one for dead turns its batches into rows, oldest first, and removes them. */
function notTakenOver({ owner, batch }: OpenEffect): Statement {
  const sql = 'SELECT number FROM effect_batches WHERE owner = ? AND number = ?';
  return { sql, params: [owner, batch], required: true };
}

/** The rows, with their rollup in the same transaction: that spares `rollUp` reading and marking each of them. */
function insertions(rows: SqlValue[][]): Statement[] {
  const batch = new Batch();
  const counted: SqlValue[][] = [];
  const revisable: SqlValue[][] = [];
  for (const row of rows) {
    const outcome = outcomeIn(row);
    if (mayBeRevised(outcome.error_code)) {
      revisable.push(row);
    } else {
      counted.push(row);
      batch.count(outcome);
    }
  }
  const firstId = counted[0]?.[0] as string | undefined;
  return [
    ...(firstId === undefined ? [] : [{ sql: INSERT_COUNTED, each: counted }, batch.statement(firstId)]),
    ...(revisable.length === 0 ? [] : [{ sql: INSERT_UNCOUNTED, each: revisable }]),
  ];
}

/** In the order of `COLUMNS`. */
function outcomeIn(row: SqlValue[]): Outcome {
  const [verdict, cause_code, cause_fault, , step] = row.slice(VERDICT_AT);
  const [id, , , skill, , , started_at, , , version, , duration_ms, error_code, error_message, degraded, replayed] =
    row;
  return {
    id,
    skill,
    started_at,
    version,
    duration_ms,
    error_code,
    error_message,
    degraded,
    replayed,
    verdict,
    cause_code,
    cause_fault,
    step,
  } as Outcome;
}
