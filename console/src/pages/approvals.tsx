import type { VNode } from 'preact';
import type { PendingApproval } from '../../../src/core/call-record.js';
import type { Loaded } from '../requests.js';
import { Heading } from '../ui/layout.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';
import { UnknownOutcomes, type Unsettled } from './unknown-outcomes.js';
import { WaitingCalls } from './waiting-calls.js';

export function Approvals({
  approvals,
  unsettled,
}: {
  approvals: Loaded<{ items: PendingApproval[] }>;
  unsettled: Unsettled;
}): VNode {
  const { admin } = useViewer();
  return (
    <>
      <Heading title={t('Approvals')}>
        {t('Calls that wait for a person. Each runs once, with exactly the input shown.')}
      </Heading>
      <WaitingCalls approvals={approvals} onDecided={unsettled.reload} />
      {admin && <UnknownOutcomes calls={unsettled} />}
    </>
  );
}
