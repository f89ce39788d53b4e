import type { VNode } from 'preact';
import type { TokenRecord as Token } from '../../../src/auth/tokens.js';
import { path, post } from '../api.js';
import { useAllPages } from '../requests.js';
import { Code } from '../ui/code.js';
import { Ask } from '../ui/controls.js';
import { Badge, Card, Heading, When } from '../ui/layout.js';
import { Await, Empty } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { t } from '../words.js';

export function Tokens(): VNode {
  const tokens = useAllPages<Token>('v1/tokens?limit=1000');
  const names = { active: t('Active'), expired: t('Expired'), revoked: t('Revoked') };
  return (
    <>
      <Heading title={t('Tokens')}>{t('Who can reach this server, and with which roles.')}</Heading>
      <Card title={t('Make a token')}>
        <p class="muted">
          {t(
            'Only at a terminal, in the project folder. A model that held an admin token could otherwise make a second identity and approve its own calls.',
          )}
        </p>
        <Code text="skillyard token create --user NAME --role ROLE --expires 90d" />
      </Card>
      <Await of={tokens}>
        {(all) => (
          <Table
            rows={all.toSorted(activeThenNewest)}
            rowKey={({ id }) => id}
            empty={<Empty title={t('No tokens yet')} />}
            columns={[
              {
                title: t('User'),
                class: 'wide',
                cell: ({ user, id, label }) => (
                  <>
                    <strong>{user}</strong>
                    <small class="clip">{[label, id].filter(Boolean).join(' · ')}</small>
                  </>
                ),
              },
              { title: t('Roles'), class: 'extra', cell: ({ roles }) => roles.join(', ') },
              {
                title: t('Status'),
                cell: ({ status }) => <Badge tone={status === 'active' ? 'good' : 'plain'}>{names[status]}</Badge>,
              },
              { title: t('Created'), class: 'extra muted', cell: ({ created_at }) => <When at={created_at} /> },
              {
                title: t('Expires'),
                class: 'extra muted',
                cell: ({ expires_at }) => (expires_at ? <When at={expires_at} /> : t('Never')),
              },
              {
                title: t('Actions'),
                class: 'actions',
                cell: ({ id, user, status }) =>
                  status === 'active' && (
                    <Ask
                      label={t('Revoke')}
                      tone="danger"
                      title={t('Revoke this token of {user}?', { user })}
                      act={() => post(path`v1/tokens/${id}/revoke`).then(tokens.reload)}
                    >
                      <p>
                        <code>{id}</code> {t('stops working within a second. This cannot be undone.')}
                      </p>
                    </Ask>
                  ),
              },
            ]}
          />
        )}
      </Await>
    </>
  );
}

function activeThenNewest(a: Token, b: Token): number {
  return Number(b.status === 'active') - Number(a.status === 'active') || b.created_at.localeCompare(a.created_at);
}
