import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { CallRecord, PendingApproval } from '../../../src/core/call-record.js';
import { path, post } from '../api.js';
import { callerName } from '../format.js';
import { link } from '../place.js';
import type { Loaded } from '../requests.js';
import { Outcome } from '../ui/badges.js';
import { JsonBlock } from '../ui/code.js';
import { Ask, Field, textOf } from '../ui/controls.js';
import { Card, Facts, Heading, When } from '../ui/layout.js';
import { Await, Empty } from '../ui/states.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';
import { UnknownOutcomes, type Unsettled } from './unknown-outcomes.js';

export function Approvals({
  approvals,
  unsettled,
}: {
  approvals: Loaded<{ items: PendingApproval[] }>;
  unsettled: Unsettled;
}): VNode {
  const { admin } = useViewer();
  const [decided, setDecided] = useState<CallRecord>();
  useEffect(() => approvals.reload(), [decided]);
  return (
    <>
      <Heading title={t('Approvals')}>
        {t('Calls that wait for a person. Each runs once, with exactly the input shown.')}
      </Heading>
      {decided && (
        <p class="notice row" role="status">
          {t('The call of {skill} is decided.', { skill: decided.skill })} <Outcome call={decided} />
          {admin && <a href={link(['calls', decided.call_id])}>{t('Open the call')}</a>}
        </p>
      )}
      <Await of={approvals}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title={t('Nothing waits for your approval')} />
          ) : (
            items.map((pending) => <Pending key={pending.call_id} pending={pending} onDecided={setDecided} />)
          )
        }
      </Await>
      {admin && <UnknownOutcomes key={decided?.call_id} calls={unsettled} />}
    </>
  );
}

function Pending({ pending, onDecided }: { pending: PendingApproval; onDecided: (call: CallRecord) => void }): VNode {
  const { call_id, skill, version, input } = pending;
  const caller = callerName(pending);
  const viewer = useViewer();
  const own = viewer.id === pending.caller && viewer.tenant === pending.tenant;
  const warning = pending.same_as_unsettled && (
    <p class="notice warn">
      {t('An identical call, {id}, may already have taken effect, and nobody has settled it.', {
        id: pending.same_as_unsettled,
      })}
    </p>
  );
  const decide = (verb: string, body?: object): Promise<void> =>
    post<CallRecord>(path`v1/calls/${call_id}/${verb}`, body).then(onDecided);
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
          >
            {warning}
            <JsonBlock value={input} />
          </Ask>
        </>
      }
    >
      {warning}
      <div class="halves">
        <Facts
          facts={[
            [t('Description'), pending.description],
            [t('Caller'), own ? t('You. Someone else must approve it.') : caller],
            [t('Requested'), <When at={pending.requested_at} />],
            [t('Expires'), <When at={pending.expires_at} />],
          ]}
        />
        <JsonBlock value={input} label={t('Input')} />
      </div>
    </Card>
  );
}
