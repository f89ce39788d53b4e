import type { VNode } from 'preact';
import type { CallRecord } from '../../../src/core/call-record.js';
import { ERROR_CODES } from '../../../src/core/errors.js';
import { age, callerName, duration, moment } from '../format.js';
import { link } from '../place.js';
import { callStatusNames, Outcome } from '../ui/badges.js';
import { ChoiceFilter, TextFilter } from '../ui/controls.js';
import { Heading } from '../ui/layout.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';

export function Calls({ query }: { query: Record<string, string> }): VNode {
  const { admin } = useViewer();
  const { skill, caller, status, outcome, code, cursor } = query;
  const filtered = Boolean(skill || caller || status || outcome || code);
  return (
    <>
      <Heading title={t('Calls')}>{admin ? t('Every call, newest first.') : t('Your calls, newest first.')}</Heading>
      <div class="filters">
        <TextFilter name="skill" label={t('Skill id')} query={query} />
        {admin && <TextFilter name="caller" label={t('Caller')} query={query} />}
        <ChoiceFilter name="status" label={t('Any status')} query={query} choices={Object.entries(callStatusNames())} />
        <ChoiceFilter
          name="outcome"
          label={t('Any outcome')}
          query={query}
          choices={[
            ['succeeded', t('Succeeded')],
            ['failed', t('Any failure')],
            ['degraded', t('Degraded')],
            ['unsettled', t('To be settled')],
            ['settled', t('Settled by a person')],
          ]}
        />
        <ChoiceFilter
          name="code"
          label={t('Any error code')}
          query={query}
          choices={ERROR_CODES.map((name) => [name, name])}
        />
      </div>
      <PagedTable<CallRecord>
        target="v1/calls"
        query={{ skill, caller, status, outcome, code, cursor }}
        rowKey={(call) => call.call_id}
        empty={
          filtered ? (
            <Empty title={t('No call matches')} />
          ) : (
            <Empty title={t('No calls yet')}>
              <a href={link(['skills'])}>{t('Try a skill')}</a>
            </Empty>
          )
        }
        columns={[
          {
            title: t('Skill'),
            class: 'wide',
            cell: (call) => (
              <>
                <a class="name" href={link(['calls', call.call_id])}>
                  {call.parent_id && <span title={t('Called by another skill')}>↳ </span>}
                  {call.skill}
                </a>{' '}
                <span class="muted">{call.version}</span>
                <small class="compact">
                  {duration(call.duration_ms)} · {age(call.started_at)}
                </small>
                {call.error_message && <small class="clip">{call.error_message}</small>}
              </>
            ),
          },
          { title: t('Outcome'), cell: (call) => <Outcome call={call} /> },
          { title: t('Duration'), class: 'extra number', cell: (call) => duration(call.duration_ms) },
          admin && { title: t('Caller'), class: 'extra', cell: (call) => callerName(call) },
          { title: t('Via'), class: 'extra muted', cell: (call) => call.door },
          { title: t('Started'), class: 'extra muted', cell: (call) => moment(call.started_at) },
        ]}
      />
    </>
  );
}
