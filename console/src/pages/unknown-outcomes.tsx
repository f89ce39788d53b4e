import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { CallRecord, Page } from '../../../src/core/call-record.js';
import { path } from '../api.js';
import { exactJson } from '../exact-text.js';
import { callerName } from '../format.js';
import { link } from '../place.js';
import { type Loaded, useGet } from '../requests.js';
import { When } from '../ui/layout.js';
import { Await, Empty } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { t } from '../words.js';
import { Payload } from './payload.js';
import { OutputSchema, Settle } from './settle.js';

export type Unsettled = Loaded<Page<CallRecord>>;

/** The navigation counts these, so it loads them, and more often while the list shows. */
export function useUnsettled(admin: boolean, shown: boolean): Unsettled {
  return useGet(admin ? 'v1/calls?outcome=unsettled&limit=1000' : undefined, shown ? 3000 : 15_000);
}

export function UnknownOutcomes({ calls }: { calls: Unsettled }): VNode {
  useEffect(() => calls.reload(), []);
  return (
    <>
      <div class="heading later">
        <div>
          <h2>{t('Unknown outcomes')}</h2>
          <p>
            {t(
              'These were cut short after they may have changed something. Check the other system, then say what happened.',
            )}
          </p>
        </div>
      </div>
      <Await of={calls}>
        {({ items, next_cursor }) => (
          <>
            <Table
              rows={items}
              rowKey={(call) => call.call_id}
              empty={<Empty title={t('Nothing to settle')} />}
              columns={[
                { title: t('Skill'), class: 'wide', cell: (call) => <Summary call={call} /> },
                { title: t('Caller'), class: 'extra', cell: (call) => callerName(call) },
                { title: t('Started'), class: 'extra muted', cell: (call) => <When at={call.started_at} /> },
                {
                  title: t('Settle'),
                  class: 'actions',
                  cell: (call) => <Settle call={call} onSettled={calls.reload} />,
                },
              ]}
            />
            {next_cursor && <a href={link(['calls'], { outcome: 'unsettled', cursor: next_cursor })}>{t('Older')}</a>}
          </>
        )}
      </Await>
    </>
  );
}

function Summary({ call }: { call: CallRecord }): VNode {
  const [open, setOpen] = useState(false);
  const whole = useGet<CallRecord>(open ? path`v1/calls/${call.call_id}` : undefined);
  return (
    <>
      <a class="name" href={link(['calls', call.call_id])}>
        {call.skill}
      </a>
      <small class="clip mono">
        {call.input === undefined ? t('Its input is too long to list, or was not stored.') : exactJson(call.input)}
      </small>
      {call.idempotency_key && (
        <small>
          {t('Idempotency key')}: <code>{call.idempotency_key}</code>
        </small>
      )}
      <small class="clip">{call.error_message}</small>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary class="muted">{t('Details')}</summary>
        {open && (
          <Await of={whole}>
            {(found) => (
              <>
                {found.input !== undefined && <Payload title={t('Input')} value={found.input} />}
                <OutputSchema call={found} />
              </>
            )}
          </Await>
        )}
      </details>
    </>
  );
}
