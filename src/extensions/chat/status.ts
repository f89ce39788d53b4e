import { type CallRecord, isOwnCall } from '../../core/call-record.js';
import { ownerOf } from '../../core/caller.js';
import { SkillError } from '../../core/errors.js';
import { renderResult } from './commands/render.js';
import { audienceOf, type ChatJob, type Inbox, type Receipt } from './inbox.js';
import type { ChatContext } from './options.js';

const LISTED = 5;
/** Among how many of a person's latest calls those of one channel are looked for. */
const SEARCHED = 50;
const NOT_FROM_HERE =
  'This reply is public, so it shows only what you asked for in public in this channel. That id names nothing of the kind.';

/**
 * Answers `status`: one call or message by its id, or the caller's latest calls. A public answer tells a channel only
 * of what that channel saw the caller ask for, whatever else the caller may read.
 */
export async function describeStatus(
  asking: Pick<ChatJob, 'caller' | 'private'>,
  typedId: string | undefined,
  { options, inbox }: { options: ChatContext; inbox: Inbox },
): Promise<string> {
  const { calls } = options.services;
  const { caller } = asking;
  const isFromHere = (receipt: Receipt | undefined): boolean =>
    receipt?.callerId === ownerOf(caller) && receipt.audience === audienceOf(asking);
  if (typedId === undefined) {
    const limit = asking.private ? LISTED : SEARCHED;
    const { items } = await calls.list(caller, { caller: caller.id, tenant: caller.tenant, limit });
    const lines: string[] = [];
    for (const { call_id, skill, status, error_code } of items.filter((call) => isOwnCall(caller, call))) {
      if (lines.length < LISTED && (asking.private || isFromHere(await inbox.find(call_id))))
        lines.push(`${call_id} ${skill}: ${status === 'done' ? (error_code ?? 'done') : status}`);
    }
    const where = asking.private ? '' : ' in this channel';
    return lines.length > 0
      ? [`Your latest calls${where}:`, ...lines].join('\n')
      : `You have made no calls${where} lately.`;
  }
  const id = /[\da-f]{32}/.exec(typedId.toLowerCase())?.[0];
  if (!id) return 'That is no call id, which has 32 digits and letters. Without one, status lists your latest calls.';
  const found = await inbox.find(id);
  if (!asking.private && !isFromHere(found)) return NOT_FROM_HERE;
  const own = found?.callerId === ownerOf(caller) ? found : undefined;
  if (own && own.callId === undefined)
    return own.done ? (own.answer ?? 'That message ran nothing.') : 'Still working on it.';
  return orRefusal(async () => describeCall(await calls.get(caller, own?.callId ?? id), found?.template));
}

export function describeCall(record: CallRecord, template: string | undefined): string {
  const { call_id, skill, status, waits_for, result, error_code } = record;
  const call = `Call ${call_id} to ${skill}`;
  if (result) return renderResult(result, template);
  if (status === 'done')
    return `${call} ${error_code ? `failed with ${error_code}` : 'succeeded'}. Its result is not kept.`;
  if (status !== 'waiting') return `${call} is still ${status}.`;
  return waits_for ? `${call} waits for a person to decide on call ${waits_for}.` : `${call} waits for approval.`;
}

/** A refusal is an answer too. Trouble with the store is not, since the same message may then be tried again. */
export async function orRefusal<Answer>(answer: () => Promise<Answer>): Promise<Answer | string> {
  try {
    return await answer();
  } catch (error) {
    if (error instanceof SkillError && error.code !== 'STORE_UNAVAILABLE') return error.message;
    throw error;
  }
}
