import { type CallRecord, repeatWarning } from '../../core/call-record.js';
import type { Caller } from '../../core/caller.js';
import { showInput } from '../../pipeline/show-input.js';
import { findCall } from '../../telemetry/call-queries.js';
import { fitsWhole } from './cut.js';
import type { ButtonClick, ChatMessage, Outlet } from './message.js';
import type { ChatContext } from './options.js';
import { orRefusal } from './status.js';

/** What approvers are shown of the call that holds this one up. Undefined if it is not approval that it waits for. */
export async function approvalRequest(
  { db, services }: ChatContext,
  caller: Caller,
  waiting: CallRecord,
  outlet: Outlet,
): Promise<ChatMessage | undefined> {
  let cause: CallRecord | undefined = waiting;
  while (cause?.waits_for) cause = await findCall(db, cause.waits_for);
  const callId = cause?.call_id;
  const pending = callId && (await orRefusal(() => services.approvals.get(caller, callId)));
  if (typeof pending !== 'object') return undefined;
  const asker = pending.tenant ? `${pending.caller} (${pending.tenant})` : pending.caller;
  const head =
    `${asker} asks to run ${pending.skill} ${pending.version}, as call ${pending.call_id}. ${repeatWarning(pending)}`.trimEnd();
  const text = `${head}\nInput:\n${showInput(pending.input)}`;
  const message = { text, private: false, approval: { callId: pending.call_id } };
  if (fitsWhole(message, outlet)) return message;
  // Nobody should approve what they have seen only a part of.
  const elsewhere = `Its input is too long to show here. Decide in the console, or with "skillyard approve ${pending.call_id}".`;
  return { text: `${head}\n${elsewhere}`, private: false };
}

/** A decision is for the whole channel to see, but never the call's result. A refusal is for whoever clicked. */
export async function decide(
  { services: { approvals } }: ChatContext,
  caller: Caller,
  { callId, decision }: Pick<ButtonClick, 'callId' | 'decision'>,
): Promise<ChatMessage> {
  if (!/^[\da-f]{32}$/.test(callId)) return { text: 'That button names no call.', private: true };
  const record = await orRefusal(() => approvals[decision](caller, callId));
  if (typeof record === 'string') return { text: record, private: true };
  const call = `call ${callId} to ${record.skill}`;
  if (decision === 'reject') return { text: `${caller.id} rejected ${call}. Nothing ran.`, private: false };
  const outcome =
    record.status !== 'done' ? 'is under way' : record.ok ? 'succeeded' : `failed with ${record.error_code}`;
  return { text: `${caller.id} approved ${call}. It ${outcome}.`, private: false };
}
