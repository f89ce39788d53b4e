import type { JsonObject } from './json.js';

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

export interface LogEntry {
  level: LogLevel;
  message: string;
  skill?: string;
  call_id?: string;
  trace_id?: string;
  data?: JsonObject;
  /** Set by Skillyard alone, on what an operator may want to be alerted to. */
  event?: 'circuit_opened' | 'rolled_back';
}

export type Log = (entry: LogEntry) => void;
