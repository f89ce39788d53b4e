import type { CallQuery, CallRecord, Page } from '../../core/call-record.js';
import type { Log } from '../../core/log.js';
import type { CallResult } from '../../core/result.js';

const WINDOW = 200;

/** Logs a line for each call that ends. It reads the call log, so nested calls and those of other processes show too. */
export class CallFeed {
  readonly #list: (query: CallQuery) => Promise<Page<CallRecord>>;
  readonly #log: Log;
  /** The results that this process gave, which say more than the log keeps. */
  readonly #answered = new Map<string, CallResult>();
  #shown: Set<string> | undefined;

  constructor(list: (query: CallQuery) => Promise<Page<CallRecord>>, log: Log) {
    this.#list = list;
    this.#log = log;
  }

  answered(result: CallResult): void {
    this.#answered.set(result.call_id, result.ok ? { ...result, output: null } : result);
  }

  /** The first look only notes what was there. */
  async look(): Promise<void> {
    const answered = new Map(this.#answered);
    const { items } = await this.#list({ limit: WINDOW });
    const ended = items.filter(({ status }) => status === 'done' || status === 'waiting');
    const shown = this.#shown;
    this.#shown = new Set(ended.map(keyOf));
    const endOf = ({ started_at, duration_ms = 0 }: CallRecord): number => Date.parse(started_at) + duration_ms;
    const fresh = shown ? ended.filter((record) => !shown.has(keyOf(record))) : [];
    // A nested call ends before its parent, which times cut to the millisecond do not always show.
    const isParent = (record: CallRecord): number =>
      Number(fresh.some(({ parent_id }) => parent_id === record.call_id));
    for (const record of fresh.toSorted((a, b) => endOf(a) + isParent(a) - endOf(b) - isParent(b))) {
      const { skill, call_id, trace_id, ok } = record;
      const message = describe(record, this.#answered.get(call_id));
      this.#log({ level: ok === false ? 'warn' : 'info', skill, call_id, trace_id, message });
    }
    if (fresh.length === WINDOW)
      this.#log({ level: 'info', message: 'More calls ended than are shown. "skillyard calls" lists all.' });
    for (const id of answered.keys()) this.#answered.delete(id);
  }
}

function keyOf({ call_id, status }: CallRecord): string {
  return `${call_id} ${status}`;
}

function describe(record: CallRecord, result: CallResult | undefined): string {
  const { status, caller, door, parent_id, attempts, duration_ms = 0, error_code } = record;
  const facts = [
    `${caller}, ${parent_id ? 'nested' : door}`,
    attempts > 1 && `${attempts} attempts`,
    record.degraded && 'degraded',
    record.replayed && 'replayed',
  ];
  const about = `(${facts.filter(Boolean).join(', ')})`;
  if (status === 'waiting') return `call ${record.call_id} waits ${about}`;
  const message = result?.ok === false ? result.error.message : record.error_message;
  return [
    `call ${error_code ?? 'ok'} in ${duration_ms.toFixed(duration_ms < 10 ? 1 : 0)} ms ${about}${message ? `: ${message}` : ''}`,
    ...(result?.repairs ?? []).map((repair) => `repaired ${repair.path}: ${repair.message}`),
  ].join('\n');
}
