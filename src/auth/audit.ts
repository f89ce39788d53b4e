import type { Settings } from '../config/settings.js';
import type { Page } from '../core/call-record.js';
import { type Caller, ownerOf } from '../core/caller.js';
import { messageOf } from '../core/errors.js';
import { IdSource } from '../core/ids.js';
import type { JsonObject } from '../core/json.js';
import type { Log } from '../core/log.js';
import type { Database, Statement } from '../store/database.js';
import { type Repeating, repeat } from '../store/repeat.js';
import type { AuditQuery } from './audit-query.js';
import { type AuditEntry, type AuditRow, pruneAudit, readAudit, writeRows } from './audit-rows.js';
import { isAdmin, requireAdmin } from './permissions.js';

export interface AuditEvent {
  actor: Pick<Caller, 'id' | 'tenant' | 'door' | 'tokenId'>;
  /** Subject first, then what happened: `token.created`, `call.refused`. */
  action: string;
  subject: string;
  detail?: JsonObject;
}

interface AuditDeps {
  db: Database;
  settings: () => Settings;
  log: Log;
}

const FLUSH_AFTER_MS = 250;
const PRUNE_EVERY_MS = 600_000;
const WINDOW_MS = 60_000;
/** Different refusals in one window. The limit for each actor keeps one's flood from hiding another's. */
const MAX_ROWS_OF_ACTOR = 60;
const MAX_ROWS = 1000;
const MAX_TEXT = 300;
const MAX_DETAIL = 4000;

/** Who changed, approved or was refused what. */
export class Audit {
  readonly #deps: AuditDeps;
  readonly #ids = new IdSource();
  readonly #pruning: Repeating;
  /** This window's refusals. A repeat only raises its row's count. */
  readonly #recent = new Map<string, AuditRow>();
  readonly #rowsOfActor = new Map<string, number>();
  readonly #unwritten = new Set<AuditRow>();
  #windowEnd = 0;
  #timer: NodeJS.Timeout | undefined;
  #writing = Promise.resolve();
  #failing = false;
  #closed = false;

  constructor(deps: AuditDeps) {
    this.#deps = deps;
    this.#pruning = repeat({ what: 'prune the audit log', everyMs: PRUNE_EVERY_MS, log: deps.log }, () =>
      this.#prune(),
    );
  }

  /** For a change: commit this with it. */
  statement(event: AuditEvent): Statement {
    return writeRows([this.#rowOf(event, 0)]);
  }

  /** For a change that is made outside the store. */
  async record(event: AuditEvent): Promise<void> {
    await this.#deps.db.write([this.statement(event)], { sync: true });
  }

  /** For a refusal: written soon, off the caller's path. */
  note(event: AuditEvent): void {
    if (this.#closed) return;
    if (Date.now() >= this.#windowEnd) {
      this.#windowEnd = Date.now() + WINDOW_MS;
      this.#recent.clear();
      this.#rowsOfActor.clear();
    }
    const row = this.#tally(this.#hasRoomFor(event) ? event : this.#overflowOf(event));
    // While the store is down, windows pass and rows gather.
    if (this.#unwritten.size < 10 * MAX_ROWS) this.#unwritten.add(row);
    this.#flushSoon();
  }

  /** Throws `FORBIDDEN`, and notes the refusal. */
  requireAdmin(caller: Caller, action: string): void {
    if (!isAdmin(caller)) this.note({ actor: caller, action: 'admin.refused', subject: action });
    requireAdmin(caller, action);
  }

  /** Newest first. */
  async list(caller: Caller, query: AuditQuery): Promise<Page<AuditEntry>> {
    this.requireAdmin(caller, 'read the audit log');
    await this.#flush();
    await this.#prune();
    return readAudit(this.#deps.db, query);
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#pruning.stop();
    await this.#flush();
  }

  #hasRoomFor(event: AuditEvent): boolean {
    if (this.#recent.has(keyOf(event))) return true;
    return this.#recent.size < MAX_ROWS && (this.#rowsOfActor.get(actorOf(event)) ?? 0) < MAX_ROWS_OF_ACTOR;
  }

  #overflowOf({ actor }: AuditEvent): AuditEvent {
    const known = this.#rowsOfActor.has(actorOf({ actor }));
    return {
      actor: known ? actor : { id: '*', door: actor.door },
      action: 'audit.overflowed',
      subject: 'further refusals in this minute',
    };
  }

  #tally(event: AuditEvent): AuditRow {
    const key = keyOf(event);
    let row = this.#recent.get(key);
    if (row) {
      row.times++;
    } else {
      this.#recent.set(key, (row = this.#rowOf(event, 1)));
      this.#rowsOfActor.set(actorOf(event), (this.#rowsOfActor.get(actorOf(event)) ?? 0) + 1);
    }
    return row;
  }

  #rowOf({ actor, action, subject, detail }: AuditEvent, refusal: 0 | 1): AuditRow {
    const at = Date.now();
    const json = detail ? JSON.stringify(detail) : null;
    return {
      id: this.#ids.callId(at),
      at,
      actor: actorOf({ actor }),
      door: actor.door,
      token: actor.tokenId ?? null,
      action,
      subject: clip(subject),
      detail: json && json.length > MAX_DETAIL ? JSON.stringify({ shortened: json.slice(0, MAX_DETAIL) }) : json,
      refusal,
      times: 1,
    };
  }

  #flushSoon(): void {
    if (!this.#closed) this.#timer ??= setTimeout(() => void this.#flush(), FLUSH_AFTER_MS).unref();
  }

  #flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return (this.#writing = this.#writing.then(() => this.#write()));
  }

  async #write(): Promise<void> {
    if (this.#unwritten.size === 0) return;
    const rows = [...this.#unwritten];
    this.#unwritten.clear();
    try {
      await this.#deps.db.write([writeRows(rows)]);
      this.#failing = false;
    } catch (error) {
      if (!this.#failing) this.#deps.log({ level: 'warn', message: `Cannot write the audit log: ${messageOf(error)}` });
      this.#failing = true;
      for (const row of rows) this.#unwritten.add(row);
      this.#flushSoon();
    }
  }

  #prune(): Promise<void> {
    return pruneAudit(this.#deps.db, this.#deps.settings().audit);
  }
}

/** Without the session, or an anonymous caller could fill the log by changing it. */
function actorOf({ actor: { id, tenant } }: Pick<AuditEvent, 'actor'>): string {
  return ownerOf({ id: clip(id), tenant: tenant && clip(tenant) });
}

function keyOf({ actor, action, subject, detail }: AuditEvent): string {
  return JSON.stringify([actorOf({ actor }), actor.door, actor.tokenId, action, clip(subject), detail]).slice(
    0,
    MAX_DETAIL,
  );
}

/** Postgres stores no NUL. */
function clip(text: string): string {
  return text.slice(0, MAX_TEXT).replaceAll('\0', '\ufffd');
}
