import type { VNode } from 'preact';
import {
  type MarketRights,
  type Offer,
  STATUSES,
  type Submission,
} from '../../../../src/extensions/market/submission.js';
import { quote } from '../../command-lines.js';
import { useKeptFilters } from '../../list-filters.js';
import { link, type Place } from '../../place.js';
import { useAllPages } from '../../requests.js';
import { Code } from '../../ui/code.js';
import { ChoiceFilter } from '../../ui/controls.js';
import { Badge, Heading, Tabs, When } from '../../ui/layout.js';
import { Await, Empty } from '../../ui/states.js';
import { PagedTable, Table } from '../../ui/table.js';
import { t } from '../../words.js';
import { SubmissionStatus, statusName } from './status.js';
import { SubmissionPage } from './submission.js';
import { Submit } from './submit.js';

export function Market({ rights, place: { parts, query } }: { rights: MarketRights; place: Place }): VNode {
  const { may_submit, may_review, may_install } = rights;
  const [, page] = parts;
  if (page === 'submit' && may_submit) return <Submit maxBytes={rights.max_bytes} query={query} />;
  if (page !== undefined && page !== 'releases') return <SubmissionPage id={page} />;
  const seesSubmissions = may_submit || may_review;
  const releases = page === 'releases' || !seesSubmissions;
  return (
    <>
      <Heading
        title={t('Marketplace')}
        actions={
          may_submit && (
            <a class="button primary" href={link(['market', 'submit'])}>
              {t('Submit a skill')}
            </a>
          )
        }
      >
        {t('One person submits a skill, it is tested in the sandbox, and another reviews and releases it.')}
      </Heading>
      {may_install && seesSubmissions && (
        <Tabs
          tabs={[
            { title: t('Submissions'), href: link(['market']), current: !releases },
            { title: t('Releases'), href: link(['market', 'releases']), current: releases },
          ]}
        />
      )}
      {releases ? <Releases /> : <Submissions query={query} />}
    </>
  );
}

function Submissions({ query }: { query: Record<string, string> }): VNode {
  const { status, cursor } = query;
  useKeptFilters('market', query);
  return (
    <>
      <div class="filters">
        <ChoiceFilter
          name="status"
          label={t('Any status')}
          query={query}
          choices={STATUSES.map((name) => [name, statusName(name)])}
        />
      </div>
      <PagedTable<Submission>
        target="v1/market/submissions"
        query={{ status, cursor }}
        rowKey={({ id }) => id}
        empty={<Empty title={status ? t('No submission has this status') : t('No submissions yet')} />}
        columns={[
          {
            title: t('Skill'),
            class: 'wide',
            cell: ({ id, skill, version, purpose }) => (
              <>
                <a class="name" href={link(['market', id])}>
                  {skill}
                </a>{' '}
                <span class="muted">{version}</span>
                <small class="clip">{purpose}</small>
              </>
            ),
          },
          { title: t('Status'), cell: (submission) => <SubmissionStatus status={submission.status} /> },
          { title: t('Owner'), class: 'extra', cell: ({ owner }) => owner },
          { title: t('Submitter'), class: 'extra', cell: ({ submitter }) => submitter },
          { title: t('Submitted'), class: 'extra muted', cell: ({ submitted_at }) => <When at={submitted_at} /> },
        ]}
      />
    </>
  );
}

function Releases(): VNode {
  const server = new URL('.', document.baseURI).href.replace(/\/$/, '');
  return (
    <Await of={useAllPages<Offer>('v1/market/releases?limit=1000')}>
      {(offers) => (
        <Table
          rows={offers}
          rowKey={({ id, version }) => `${id}@${version}`}
          empty={<Empty title={t('Nothing is released yet')} />}
          columns={[
            {
              title: t('Skill'),
              class: 'wide',
              cell: ({ id, version, current, purpose }) => (
                <>
                  <a class="name" href={link(['skills', `${id}@${version}`])}>
                    {id}
                  </a>{' '}
                  <span class="muted">{version}</span> {current && <Badge tone="info">{t('Current')}</Badge>}
                  <small>{purpose}</small>
                  <details>
                    <summary>{t('Install it in another project')}</summary>
                    <Code text={`skillyard install ${quote(`${id}@${version}`)} --from ${quote(server)}`} />
                    <small>{t('Put your token in SKILLYARD_MARKET_TOKEN first.')}</small>
                  </details>
                </>
              ),
            },
            { title: t('Owner'), class: 'extra', cell: ({ owner }) => owner },
            { title: t('Released'), class: 'extra muted', cell: ({ released_at }) => <When at={released_at} /> },
          ]}
        />
      )}
    </Await>
  );
}
