import { DEFAULT_SETTINGS } from '../../src/config/settings.js';
import { IdSource } from '../../src/core/ids.js';
import { openDatabase } from '../../src/store/open-database.js';
import { openStateFolder } from '../../src/store/state-folder.js';
import { CallLog } from '../../src/telemetry/call-log.js';

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

/** Logs calls of the past as another process would. Each item stands for `times` like calls. */
export async function logHistory(dir, items) {
  const db = await openDatabase(openStateFolder(dir));
  const log = new CallLog(db, () => DEFAULT_SETTINGS, console.error);
  const ids = new IdSource();
  for (const {
    skill,
    times = 1,
    ago = 0,
    ms = 5,
    code,
    message = '',
    details,
    caller = 'operator',
    parent,
    ...rest
  } of items) {
    for (let count = 0; count < times; count++) {
      const startedAt = Date.now() - ago;
      const call = {
        id: ids.callId(startedAt),
        traceId: 't',
        skillId: skill,
        startedAt,
        lineage: { parentId: parent, chain: parent ? ['outer'] : [] },
        journal: {},
      };
      const outcome = code ? { ok: false, error: { code, message, details: details ?? {} } } : { ok: true };
      const result = { version: '0.0.0', attempts: 1, duration_ms: ms, ...outcome, ...rest };
      log.add({ ...call, caller: { id: caller, door: 'library' } }, result);
    }
  }
  await log.close();
  await db.close();
}
