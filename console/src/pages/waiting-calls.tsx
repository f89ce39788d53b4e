import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { CallRecord, Page, PendingApproval } from '../../../src/core/call-record.js';
import { type ApiError, get, path, post } from '../api.js';
import { callerName } from '../format.js';
import { link } from '../place.js';
import { type Loaded, useGet } from '../requests.js';
import { Ask, Field, textOf } from '../ui/controls.js';
import { InputFields } from '../ui/input-fields.js';
import { Card, Facts, When } from '../ui/layout.js';
import { Await, Empty } from '../ui/states.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';
import { type Decision, DecisionNotice } from './decision-notice.js';

type Verb = 'approve' | 'reject';

interface Props {
  approvals: Loaded<{ items: PendingApproval[] }>;
  onDecided: () => void;
}

interface PendingProps {
  pending: PendingApproval;
  onBegin: () => void;
  onEnd: (decision: Decision) => void;
}

export function WaitingCalls({ approvals, onDecided }: Props): VNode {
  const [decision, setDecision] = useState<Decision>();
  // A call leaves the server's list once it is approved, but its dialog must stay for as long as it runs.
  const [deciding, setDeciding] = useState<PendingApproval[]>();
  useEffect(() => approvals.reload(), [decision]);
  useEffect(() => {
    const release = (): void => setDeciding(undefined);
    // The event does not bubble.
    addEventListener('close', release, true);
    return () => removeEventListener('close', release, true);
  }, []);
  const onEnd = (made: Decision): void => {
    setDeciding(undefined);
    setDecision(made);
    onDecided();
  };
  return (
    <>
      {decision && <DecisionNotice key={decision.pending.call_id} decision={decision} />}
      <Await of={approvals}>
        {({ items }) => {
          const shown = (deciding ?? items).filter(({ call_id }) => call_id !== decision?.pending.call_id);
          return (
            <>
              {shown.length === 0 && <NoneWaits />}
              {shown.map((pending) => (
                <Pending key={pending.call_id} pending={pending} onBegin={() => setDeciding(shown)} onEnd={onEnd} />
              ))}
              <OwnWaiting listed={items} />
            </>
          );
        }}
      </Await>
    </>
  );
}

function NoneWaits(): VNode {
  const { admin, roles } = useViewer();
  return (
    <Empty title={t('Nothing waits for your approval')}>
      {!admin &&
        t(
          'You may approve a call only if one of your roles ({roles}) has its skill under "approve" in skillyard.yaml.',
          {
            roles: roles.join(', ') || t('None'),
          },
        )}
    </Empty>
  );
}

/** The viewer's own calls that their roles do not let them decide on. */
function OwnWaiting({ listed }: { listed: PendingApproval[] }): VNode {
  const { admin } = useViewer();
  const waiting = useGet<Page<CallRecord>>(admin ? undefined : 'v1/calls?status=waiting', 15_000);
  const own = waiting.data?.items.filter(
    (call) => !call.waits_for && !listed.some((one) => one.call_id === call.call_id),
  );
  return (
    <>
      {own?.map(({ call_id, skill }) => (
        <p key={call_id} class="notice spread">
          {t('Your call of {skill} waits. Nobody may approve their own call.', { skill })}
          <a href={link(['calls', call_id])}>{t('Open the call')}</a>
        </p>
      ))}
    </>
  );
}

function Pending({ pending, onBegin, onEnd }: PendingProps): VNode {
  const { call_id, skill, version, input } = pending;
  const caller = callerName(pending);
  const viewer = useViewer();
  const own = viewer.id === pending.caller && viewer.tenant === pending.tenant;
  const warning = <Warnings pending={pending} />;

  const end = (verb: Verb, call: CallRecord): void =>
    onEnd(verb === 'approve' ? { pending, made: 'approved', call } : { pending, made: 'rejected' });
  const decide = async (verb: Verb, body?: object): Promise<void> => {
    onBegin();
    end(verb, await post<CallRecord>(path`v1/calls/${call_id}/${verb}`, body));
  };
  const happened = async (verb: Verb): Promise<boolean> => {
    const { items } = await get<{ items: PendingApproval[] }>('v1/approvals');
    if (items.some((other) => other.call_id === call_id)) return false;
    const call = await get<CallRecord>(path`v1/approvals/${call_id}`).catch((error: ApiError) =>
      error.code === 'NOT_FOUND' ? undefined : Promise.reject(error),
    );
    if (call) end(verb, call);
    else onEnd({ pending, made: 'neither' });
    return true;
  };

  return (
    <Card
      title={`${skill}@${version}`}
      actions={
        <>
          <Ask
            label={t('Reject')}
            tone="danger"
            title={t('Reject this call of {skill}?', { skill })}
            act={(form) => decide('reject', { reason: textOf(form, 'reason') || undefined })}
            happened={() => happened('reject')}
          >
            <Field label={t('Reason')} hint={t('The caller is told this.')}>
              <input name="reason" />
            </Field>
          </Ask>
          <Ask
            label={t('Approve and run')}
            tone="primary"
            disabled={own}
            title={t('Run {skill} for {caller}?', { skill, caller })}
            act={() => decide('approve')}
            happened={() => happened('approve')}
          >
            {warning}
            <InputFields value={input} />
            <small>{t('It runs at once. An approval cannot be taken back.')}</small>
          </Ask>
        </>
      }
    >
      {own && <p class="notice">{t('This is your own call, so someone else must approve it. You may reject it.')}</p>}
      {warning}
      <div class="halves">
        <Facts
          facts={[
            [t('Description'), pending.description],
            [t('Caller'), caller],
            [t('Requested'), <When at={pending.requested_at} />],
            [t('Expires'), <When at={pending.expires_at} />],
          ]}
        />
        <InputFields value={input} />
      </div>
    </Card>
  );
}

function Warnings({ pending: { changed, same_as_unsettled: id } }: { pending: PendingApproval }): VNode {
  return (
    <>
      {changed && (
        <p class="notice warn">
          {t(
            'This skill, or one that it uses, has changed since the call was made, so approving it would run nothing. Its caller must call again.',
          )}
        </p>
      )}
      {id && (
        <p class="notice warn">
          {t('An identical call, {id}, may already have taken effect, and nobody has settled it.', { id })}
        </p>
      )}
    </>
  );
}
