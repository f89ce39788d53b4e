import type { Settings } from '../../../config/settings.js';
import type { CallQuery, CallRecord, Page } from '../../../core/call-record.js';
import type { Caller } from '../../../core/caller.js';
import { SkillError } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { Skill } from '../../../core/skill.js';

export interface CallLogReader {
  list(caller: Caller, query: CallQuery): Promise<Page<CallRecord>>;
  get(caller: Caller, callId: string): Promise<CallRecord>;
}

export interface RecordedCall {
  caller: string;
  input: Json;
  output: Json;
}

const MAX_CALLS = 1000;
const MAX_PAGES = 10;
const MAX_CHARS = 64 * 1024 * 1024;

/** The latest calls that this version itself answered with success, and whose payloads were recorded. */
export async function recordedCalls(
  log: CallLogReader,
  operator: Caller,
  skill: Skill,
  settings: Settings,
): Promise<RecordedCall[]> {
  if (!settings.call_log.payloads) {
    const fix = 'Set "call_log: { payloads: true }" in skillyard.yaml, and come back after some use.';
    throw new SkillError('INVALID_INPUT', `Inputs and outputs are not being recorded. ${fix}`);
  }
  // Reading one's own call normally marks its result as delivered, which must not happen here.
  const reader = { ...operator, id: 'suggest-schema' };
  const calls: RecordedCall[] = [];
  let chars = 0;
  let cursor: string | undefined;
  for (let pages = 0; pages === 0 || (cursor && pages < MAX_PAGES); pages++) {
    const page = await log.list(reader, { skill: skill.id, status: 'done', limit: MAX_CALLS, cursor });
    cursor = page.next_cursor;
    for (const { ok, degraded, replayed, version, call_id } of page.items) {
      if (!ok || degraded || replayed || version !== skill.version) continue;
      const { caller, input, result } = await log.get(reader, call_id);
      if (input === undefined || !result?.ok) continue;
      calls.push({ caller, input, output: result.output });
      chars += JSON.stringify([input, result.output]).length;
      if (calls.length === MAX_CALLS || chars > MAX_CHARS) return calls;
    }
  }
  return calls;
}
