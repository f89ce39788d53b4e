import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { CallRecord, PendingApproval } from '../../../src/core/call-record.js';
import { path } from '../api.js';
import { link } from '../place.js';
import { useGet } from '../requests.js';
import { Outcome } from '../ui/badges.js';
import type { Tone } from '../ui/layout.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';

const FOLLOW_MS = 2000;

/** `neither` is for a decision whose reply was lost, on a call that stopped waiting without it. */
export type Decision = { pending: PendingApproval } & (
  | { made: 'approved'; call: CallRecord }
  | { made: 'rejected' | 'neither'; call?: undefined }
);

/** Says what came of a decision, and follows an approved call until it ends. */
export function DecisionNotice({ decision }: { decision: Decision }): VNode {
  const { admin } = useViewer();
  const { call_id, skill } = decision.pending;
  const [call, setCall] = useState(decision.call);
  const latest = useGet<CallRecord>(
    call && call.status !== 'done' ? path`v1/approvals/${call_id}` : undefined,
    FOLLOW_MS,
  );
  useEffect(() => latest.data && setCall(latest.data), [latest.data]);
  const notice = useRef<HTMLDivElement>(null);
  useEffect(() => notice.current?.scrollIntoView({ block: 'center' }), []);

  const [tone, words] = call ? ofApproved(call) : ofOther(decision.made, skill);
  const explained = call?.error_code === 'APPROVAL_REQUIRED';
  return (
    <div ref={notice} class={`notice row ${tone}`} role="status">
      {words}
      {call && !explained && <Outcome call={call} />}
      {admin && <a href={link(['calls', call_id])}>{t('Open the call')}</a>}
      {call?.error_message && !explained && <small>{call.error_message}</small>}
    </div>
  );
}

function ofOther(made: Decision['made'], skill: string): [Tone, string] {
  return made === 'rejected'
    ? ['info', t('You rejected the call of {skill}. Nothing ran.', { skill })]
    : [
        'warn',
        t('Your decision did not count: someone else decided on the call of {skill}, or it ended first.', { skill }),
      ];
}

function ofApproved({ skill, status, error_code, attempts }: CallRecord): [Tone, string] {
  if (status !== 'done') return ['info', t('You approved the call of {skill}. It has not ended yet.', { skill })];
  if (!error_code) return ['good', t('You approved the call of {skill}, and it ran.', { skill })];
  if (error_code === 'OUTCOME_UNKNOWN')
    return ['warn', t('You approved the call of {skill}. It was cut short, and may have taken effect.', { skill })];
  if (error_code === 'APPROVAL_REQUIRED') {
    return [
      'warn',
      attempts === 0
        ? t(
            'Nothing ran: {skill}, or a skill that it uses, has changed since approval was asked for. Its caller must call again.',
            { skill },
          )
        : t('The call of {skill} stopped at a skill that this approval does not cover.', { skill }),
    ];
  }
  return attempts === 0
    ? ['warn', t('You approved the call of {skill}, but it could not begin. Nothing ran.', { skill })]
    : ['bad', t('You approved the call of {skill}, and it failed.', { skill })];
}
