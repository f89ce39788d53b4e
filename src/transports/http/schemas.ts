import type { CallRecord } from '../../core/call-record.js';
import type { SkillListing } from '../../core/listing.js';
import { VERDICTS } from '../../core/verdict.js';
import {
  errorCode,
  flag,
  integer,
  listOf,
  number,
  object,
  objectLike,
  pageOf,
  reference,
  text,
  time,
} from '../../schema/builders.js';

const repairs = listOf(object({ path: text, message: text }));
const ofCall = { skill: text, call_id: text, trace_id: text, attempts: integer, duration_ms: number };
const problem = object(
  { severity: { enum: ['error', 'warning'] }, file: text, message: text },
  { line: integer, fix: text },
);

/** What routes answer, as JSON Schema. */
export const SCHEMAS = {
  Success: object(
    { ok: { const: true }, output: {}, version: text, ...ofCall },
    {
      repairs,
      replayed: flag,
      degraded: object({ reason: text }),
      fallback_cause: object({ code: errorCode, message: text }),
    },
  ),
  Failure: object(
    {
      ok: { const: false },
      error: object({ code: errorCode, message: text, retryable: flag, details: { type: 'object' } }),
    },
    { ...ofCall, version: text, repairs, replayed: flag },
  ),
  Accepted: object({ ok: { const: true }, call_id: text }),
  Done: object({ ok: { const: true } }),
  Deprecation: object({
    ok: { const: true },
    recent_callers: listOf(object({ caller: text, calls: integer, last_call_at: time }, { tenant: text })),
  }),
  Skill: objectLike<SkillListing>(
    {
      id: text,
      version: text,
      status: { enum: ['ready', 'loading', 'broken', 'disabled', 'deprecated'] },
      description: text,
      current: flag,
      tags: listOf(text),
      folder: text,
    },
    { rollout_percent: number, note: text, problems: listOf(problem) },
  ),
  SkillDetail: {
    description: 'A skill with the keys of its manifest.',
    allOf: [
      reference('Skill'),
      object({}, { input_schema: { type: 'object' }, output_schema: { type: 'object' }, side_effect: flag }),
    ],
  },
  SkillPage: pageOf(reference('Skill')),
  Call: objectLike<CallRecord>(
    {
      call_id: text,
      trace_id: text,
      skill: text,
      caller: text,
      door: text,
      status: { enum: ['queued', 'waiting', 'running', 'done'] },
      started_at: time,
      attempts: integer,
    },
    {
      tenant: text,
      tenant_unknown: flag,
      parent_id: text,
      waits_for: text,
      version: text,
      ok: flag,
      verdict: { enum: [...VERDICTS] },
      error_code: errorCode,
      cause_code: errorCode,
      error_message: text,
      duration_ms: number,
      degraded: flag,
      replayed: flag,
      cancellable: flag,
      cancel_requested: flag,
      step: text,
      result: { oneOf: [reference('Success'), reference('Failure')] },
      input: {},
      idempotency_key: text,
      output_schema: { type: 'object' },
      settled: object({ by: text, at: time, outcome: { enum: ['succeeded', 'failed'] } }, { tenant: text }),
    },
  ),
  CallPage: pageOf(reference('Call')),
  Mcp: { description: 'JSON-RPC, as the Model Context Protocol defines it, alone or in a stream of events.' },
  OpenApi: { type: 'object', description: 'This document.' },
};
