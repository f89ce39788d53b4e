import type { Log, LogEntry } from './core/log.js';
import type { Problem } from './core/problem.js';
import { openRuntime } from './runtime/open-runtime.js';
import { writeLogLine } from './telemetry/stderr-lines.js';
import { SELF } from './transports/library/callers.js';
import { type CallMethods, callMethods } from './transports/library/calls.js';
import { type EventMethods, eventMethods } from './transports/library/events.js';
import { type FileMethods, fileMethods } from './transports/library/files.js';
import { type ModelMethods, modelMethods } from './transports/library/models.js';
import { type OperationMethods, operationMethods } from './transports/library/operation-methods.js';
import { optionsOf } from './transports/library/options.js';

export type { Progress } from './core/call.js';
export type { CallQuery, CallRecord, Page, PendingApproval } from './core/call-record.js';
export type { SkillContext } from './core/context.js';
export { ERROR_CODES, type ErrorBody, type ErrorCode, SkillError } from './core/errors.js';
export type { FileInfo } from './core/file-ref.js';
export type { Json, JsonObject } from './core/json.js';
export type { SkillDetail, SkillListing } from './core/listing.js';
// Brings in the keys that kinds add to `SkillDetail`.
export type {} from './kinds/all.js';
export type { LogEntry } from './core/log.js';
export type { Problem } from './core/problem.js';
export type { CallResult, Failure, Repair, Success } from './core/result.js';
export type { AskEvent, AskedCall, AskResult, PlannedCall } from './extensions/agent/ask/outcome.js';
export type { ProviderFormat, ToolFormat } from './extensions/agent/formats.js';
export type { SearchHit } from './search/search.js';
export type { SkillHealth } from './telemetry/insight-shapes.js';
export type { User } from './transports/library/callers.js';
export type { CallOptions, SubmitOptions } from './transports/library/calls.js';
export type { ExecutionEnd, ExecutionStart, YardEvents } from './transports/library/events.js';
export type { StoreOptions } from './transports/library/files.js';
export type { AskOptions, FrameworkOptions, ToolOptions } from './transports/library/models.js';

export type SearchOptions = NonNullable<Parameters<Yard['search']>[1]>;

export interface YardOptions {
  /** The project's folder. The default is the working directory. */
  dir?: string;
  /** Gets Skillyard's and the skills' log entries. By default all but `debug` go to stderr as JSON lines. */
  log?: Log;
}

export interface Yard extends CallMethods, OperationMethods, ModelMethods, EventMethods {
  readonly files: FileMethods;
  /** Loads every skill, or the one named, in the sandbox. */
  check(skill?: string): Promise<{ checked: number; problems: Problem[] }>;
  /** Lets running calls finish, then ends every process. */
  close(): Promise<void>;
}

const checkOptions = optionsOf<YardOptions>('createYard', { dir: 'text', log: 'function' });

/**
 * Opens a project, and follows edits to it until it is closed.
 *
 * @example
 * const yard = await createYard({ dir: '.' });
 * const result = await yard.call('echo', { text: 'hi' });
 * await yard.close();
 */
export async function createYard(options?: YardOptions): Promise<Yard> {
  const { dir = '.', log = logToStderr } = checkOptions(options);
  const runtime = await openRuntime({ dir, log, longLived: true });
  return {
    ...callMethods(runtime),
    ...operationMethods(runtime),
    ...modelMethods(runtime),
    ...eventMethods(runtime),
    files: fileMethods(runtime),
    check: (skill) => runtime.skills.check(SELF, skill),
    close: () => runtime.close(),
  };
}

function logToStderr(entry: LogEntry): void {
  if (entry.level !== 'debug')
    writeLogLine(JSON.stringify(entry), (message) => logToStderr({ level: 'warn', message }));
}
