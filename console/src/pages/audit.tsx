import type { VNode } from 'preact';
import type { AuditEntry as Entry } from '../../../src/auth/audit-rows.js';
import { exactJson } from '../exact-text.js';
import { moment } from '../format.js';
import { TextFilter } from '../ui/controls.js';
import { Badge, Heading } from '../ui/layout.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { t } from '../words.js';

export function Audit({ query }: { query: Record<string, string> }): VNode {
  const { actor, action, subject, cursor } = query;
  return (
    <>
      <Heading title={t('Audit log')}>{t('Changes and refusals, newest first.')}</Heading>
      <div class="filters">
        <TextFilter name="actor" label={t('Actor')} query={query} />
        <TextFilter name="action" label={t('Action')} query={query} />
        <TextFilter name="subject" label={t('Subject')} query={query} />
      </div>
      <PagedTable<Entry>
        target="v1/audit"
        query={{ actor, action, subject, cursor }}
        rowKey={({ id }) => id}
        empty={<Empty title={actor || action || subject ? t('No entry matches') : t('Nothing is recorded yet')} />}
        columns={[
          { title: t('Time'), class: 'extra muted', cell: ({ at }) => moment(at) },
          { title: t('Actor'), class: 'extra', cell: (entry) => entry.actor },
          { title: t('Via'), class: 'extra muted', cell: ({ door }) => door },
          {
            title: t('Action'),
            class: 'extra',
            cell: (entry) => <Action entry={entry} />,
          },
          {
            title: t('Subject'),
            class: 'wide',
            cell: (entry) => (
              <>
                <small class="compact">
                  <Action entry={entry} /> {entry.actor} · {moment(entry.at)}
                </small>
                {entry.subject}
                {entry.detail && <small class="mono">{exactJson(entry.detail)}</small>}
              </>
            ),
          },
        ]}
      />
    </>
  );
}

function Action({ entry: { action, times } }: { entry: Entry }): VNode {
  return (
    <Badge tone={/refused|failed|withheld|overflowed/.test(action) ? 'warn' : 'plain'}>
      {times > 1 ? `${action} ×${times}` : action}
    </Badge>
  );
}
