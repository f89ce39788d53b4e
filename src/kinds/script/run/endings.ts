import { Suspended } from '../../../core/call.js';
import { type ErrorBody, SkillError } from '../../../core/errors.js';
import type { JsonObject } from '../../../core/json.js';
import { dependencyFailure } from '../../dependency-failure.js';
import { CLAIMS_NO_EFFECT, listed } from '../../workflow/run/endings.js';
import type { Wait } from '../../workflow/run/run-control.js';
import { withdrawApproval } from '../../workflow/run/run-workflow.js';
import { holderOf, noteResult } from './call-skill.js';
import { sentence } from './failures.js';
import type { Entry } from './script-journal.js';
import type { ScriptRun } from './script-run.js';

/** A model may be shown only the message, so that tells of the calls and the log too, up to these sizes. */
const MAX_GROUPS_IN_TEXT = 40;
const MAX_LOG_IN_TEXT = 1000;

/** Every call, in the order in which the script made them. One that never started has no id. */
export function listCalls(run: ScriptRun): JsonObject[] {
  const waiting = new Map(run.control.waits.map(({ name, result }) => [Number(name), result.error.code]));
  return callsOf(run).map(({ id, skill = '', callId, outcome, inDoubt, degraded }) => ({
    skill,
    ...(callId && { call_id: callId }),
    outcome: outcome ?? waiting.get(id) ?? 'CANCELLED',
    ...(inDoubt && { effect: 'possible' }),
    ...(degraded && { degraded }),
  }));
}

/** For a script that has been given up: learns how its keyed calls ended, and withdraws those that wait for approval. */
export async function closeOpenCalls(run: ScriptRun): Promise<void> {
  run.control.waits.length = 0;
  for (const entry of callsOf(run).filter(({ keyed, answer }) => keyed && !answer)) {
    const holder = await holderOf(run, entry);
    if (!holder) continue;
    const { id, result } = holder;
    if (result && (result.ok || !result.error.details.waiting)) noteResult(entry, result);
    else if (result && (await withdrawApproval(run.project.db, result, 'script'))) entry.callId = id;
    else Object.assign(entry, { callId: id, outcome: 'OUTCOME_UNKNOWN', inDoubt: true });
  }
}

export function hadEffects(run: ScriptRun): boolean {
  return callsOf(run).some(({ effect, outcome, inDoubt }) => inDoubt || (effect && outcome === 'ok'));
}

/** The caller wrote the script, so its failure never counts against the skill that ran it. */
export function failedScript(run: ScriptRun, { code, message, retryable, details }: ErrorBody): SkillError {
  const calls = listCalls(run);
  const effects = hadEffects(run);
  const log = run.logs.join('\n').slice(-MAX_LOG_IN_TEXT);
  const lines = [
    sentence(message),
    calls.length > 0 && `Calls: ${describeCalls(calls)}.`,
    effects && 'What these calls changed stays changed. Leave them out of the next script.',
    log && `Log: ${log}`,
  ];
  const { effect: _, ...rest } = details;
  return new SkillError(
    effects && CLAIMS_NO_EFFECT.has(code) ? 'SKILL_EXECUTION_FAILED' : code,
    lines.filter(Boolean).join('\n'),
    {
      retryable: retryable && !effects,
      details: { ...rest, fault: 'caller', calls, logs: run.logs, ...(effects && { effect: 'possible' }) },
    },
  );
}

export function pausedScript(run: ScriptRun, first: Wait): Suspended {
  const { waits } = run.control;
  const { result } = waits.find((wait) => wait.result.error.code === 'OUTCOME_UNKNOWN') ?? first;
  const { code, message, details } = dependencyFailure(result);
  const approvals = waits
    .filter((wait) => wait.result.error.code === 'APPROVAL_REQUIRED')
    .map(({ result: { call_id, error } }) =>
      typeof error.details.call_id === 'string' ? error.details.call_id : call_id,
    );
  const calls = listCalls(run);
  const lines = [
    `The script has paused, and goes on by itself once a person has acted. Do not start it again: call ${run.call.id} will have its result.`,
    code !== 'APPROVAL_REQUIRED' && message,
    approvals.length > 0 && `A person must run ${listed(approvals.map((id) => `"skillyard approve ${id}"`))}.`,
    `Calls: ${describeCalls(calls)}.`,
  ];
  return new Suspended(
    code === 'APPROVAL_REQUIRED' ? code : 'OUTCOME_UNKNOWN',
    lines.filter(Boolean).join('\n'),
    result.call_id,
    { ...details, calls, approvals },
  );
}

function callsOf({ journal }: ScriptRun): Entry[] {
  return [...journal.entries.values()].filter(({ skill }) => skill !== undefined).sort((a, b) => a.id - b.id);
}

/** As in "1-16 save-row ok, 17 save-row TIMEOUT". */
function describeCalls(calls: JsonObject[]): string {
  const groups: { from: number; to: number; words: string }[] = [];
  for (const [index, { skill, outcome, effect }] of calls.entries()) {
    const words = `${skill as string} ${outcome as string}${effect ? ' (may have taken effect)' : ''}`;
    const last = groups.at(-1);
    if (last?.words === words) last.to++;
    else groups.push({ from: index + 1, to: index + 1, words });
  }
  const shown = groups.slice(-MAX_GROUPS_IN_TEXT);
  const texts = shown.map(({ from, to, words }) => `${from === to ? from : `${from}-${to}`} ${words}`);
  return (groups.length > shown.length ? ['earlier ones in details.calls', ...texts] : texts).join(', ');
}
