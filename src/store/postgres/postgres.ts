import type { Log } from '../../skill/log.js';
import type { Database } from '../database.js';

export function connectPostgres(_url: string, _log: Log): Database {
  throw new Error('Not built yet');
}
