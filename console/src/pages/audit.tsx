import type { VNode } from 'preact';
import type { AuditEntry as Entry } from '../../../src/auth/audit-rows.js';
import { exactJson, revealUnseen } from '../exact-text.js';
import { callerName, moment } from '../format.js';
import { link, setQuery } from '../place.js';
import { TextFilter } from '../ui/controls.js';
import { Badge, Heading } from '../ui/layout.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { t } from '../words.js';

const CALL_DECISION = /^call\.(approved|rejected|settled)$/;

export function Audit({ query }: { query: Record<string, string> }): VNode {
  const { actor, action, subject, token, from, to, cursor } = query;
  // The days are the viewer's own, as the times shown are.
  const filters = { actor, action, subject, token, since: instant(from, '00:00'), until: instant(to, '23:59:59.999') };
  return (
    <>
      <Heading title={t('Audit log')}>{t('Changes and refusals, newest first.')}</Heading>
      <div class="filters">
        <TextFilter name="actor" label={t('Actor')} query={query} />
        <TextFilter name="action" label={t('Action')} query={query} />
        <TextFilter name="subject" label={t('Subject')} query={query} />
        <TextFilter name="token" label={t('Token')} query={query} />
      </div>
      <div class="filters">
        <DayFilter name="from" label={t('From day')} value={from} />
        <DayFilter name="to" label={t('To day')} value={to} />
      </div>
      <PagedTable<Entry>
        target="v1/audit"
        query={{ ...filters, cursor }}
        rowKey={({ id }) => id}
        empty={
          <Empty title={Object.values(filters).some(Boolean) ? t('No entry matches') : t('Nothing is recorded yet')} />
        }
        columns={[
          { title: t('Time'), class: 'extra muted', cell: ({ at }) => moment(at) },
          { title: t('Actor'), class: 'extra', cell: (entry) => <Actor entry={entry} /> },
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
                  <Action entry={entry} /> {moment(entry.at)} · <Actor entry={entry} />
                </small>
                {CALL_DECISION.test(entry.action) ? (
                  <a href={link(['calls', entry.subject])}>{entry.subject}</a>
                ) : (
                  entry.subject
                )}
                {Object.entries(entry.detail ?? {}).map(([name, value]) => (
                  <small key={name} class="mono">
                    {name}: {typeof value === 'string' ? revealUnseen(value) : exactJson(value)}
                  </small>
                ))}
              </>
            ),
          },
        ]}
      />
    </>
  );
}

function instant(day: string | undefined, time: string): string | undefined {
  const date = new Date(`${day}T${time}`);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString();
}

function DayFilter({ name, label, value = '' }: { name: string; label: string; value: string | undefined }): VNode {
  return (
    <label class="field">
      <small>{label}</small>
      <input
        type="date"
        max="9998-12-31"
        value={value}
        onChange={({ currentTarget }) => setQuery({ [name]: currentTarget.value, cursor: undefined })}
      />
    </label>
  );
}

function Actor({ entry: { actor, tenant, token, token_label } }: { entry: Entry }): VNode {
  return (
    <>
      {callerName({ caller: actor, tenant })}
      {token && <small class="mono">{token}</small>}
      {token_label && <small>{token_label}</small>}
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
