import { type CallMethods, callMethods } from './library/calls.js';
import { type EventMethods, eventMethods } from './library/events.js';
import { type FileMethods, fileMethods } from './library/files.js';
import { type ModelMethods, modelMethods } from './library/models.js';
import { optionsOf } from './library/options.js';
import { type SkillMethods, skillMethods } from './library/skills.js';
import { writeLogLine } from './observe/stderr-lines.js';
import type { Log, LogEntry } from './skill/log.js';
import { openRuntime } from './yard.js';

export type { AskEvent, AskedCall, AskResult, PlannedCall } from './agent/ask/outcome.js';
export type { ProviderFormat, ToolFormat } from './agent/formats.js';
export type { SearchHit } from './catalog/search/search.js';
export type { User } from './library/callers.js';
export type { CallOptions, SubmitOptions } from './library/calls.js';
export type { ExecutionEnd, ExecutionStart, YardEvents } from './library/events.js';
export type { StoreOptions } from './library/files.js';
export type { AskOptions, FrameworkOptions, ToolOptions } from './library/models.js';
export type { SearchOptions } from './library/skills.js';
export type { Progress } from './skill/call.js';
export type { CallQuery, CallRecord, Page } from './skill/call-record.js';
export type { SkillContext } from './skill/context.js';
export { ERROR_CODES, type ErrorBody, type ErrorCode, SkillError } from './skill/errors.js';
export type { FileInfo } from './skill/file-ref.js';
export type { Json, JsonObject } from './skill/json.js';
export type { SkillDetail, SkillListing } from './skill/listing.js';
export type { LogEntry } from './skill/log.js';
export type { Problem } from './skill/problem.js';
export type { CallResult, Failure, Repair, Success } from './skill/result.js';

export interface YardOptions {
  /** The project's folder. The default is the working directory. */
  dir?: string;
  /** Gets Skillyard's and the skills' log entries. By default all but `debug` go to stderr as JSON lines. */
  log?: Log;
}

export interface Yard extends CallMethods, SkillMethods, ModelMethods, EventMethods {
  readonly files: FileMethods;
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
    ...skillMethods(runtime),
    ...modelMethods(runtime),
    ...eventMethods(runtime),
    files: fileMethods(runtime),
    close: () => runtime.close(),
  };
}

function logToStderr(entry: LogEntry): void {
  if (entry.level !== 'debug')
    writeLogLine(JSON.stringify(entry), (message) => logToStderr({ level: 'warn', message }));
}
