import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TokenRecord as Token, TokenCalls } from '../../../src/auth/tokens.js';
import { path, post } from '../api.js';
import { link } from '../place.js';
import { useAllPages } from '../requests.js';
import { Code } from '../ui/code.js';
import { Ask, Dialog } from '../ui/controls.js';
import { Badge, Card, Heading, When } from '../ui/layout.js';
import { Await, Empty } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { t } from '../words.js';

type Revoked = Token & TokenCalls;

export function Tokens(): VNode {
  const tokens = useAllPages<Token>('v1/tokens?limit=1000');
  const names = { active: t('Active'), expired: t('Expired'), revoked: t('Revoked') };
  const [revoked, setRevoked] = useState<Revoked>();
  const revoke = async (id: string): Promise<void> => {
    const answer = await post<Revoked>(path`v1/tokens/${id}/revoke`);
    if (answer.cancelled_calls.length + answer.continuing_calls.length > 0) setRevoked(answer);
    tokens.reload();
  };
  return (
    <>
      {revoked && <RevokedCalls token={revoked} onClose={() => setRevoked(undefined)} />}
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
                cell: (token) => (
                  <>
                    <strong>{token.user}</strong>
                    <small class="clip">{[token.label, token.id].filter(Boolean).join(' · ')}</small>
                    <small class="compact">
                      {t('Last used')}: {lastUse(token)}
                    </small>
                  </>
                ),
              },
              { title: t('Roles'), class: 'extra', cell: ({ roles }) => roles.join(', ') },
              {
                title: t('Status'),
                cell: ({ status }) => <Badge tone={status === 'active' ? 'good' : 'plain'}>{names[status]}</Badge>,
              },
              {
                title: t('Last used'),
                class: 'extra muted',
                cell: lastUse,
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
                      act={() => revoke(id)}
                    >
                      <p>
                        <code>{id}</code> {t('stops working within a second. This cannot be undone.')}
                      </p>
                      <p>{t('Its calls that wait for approval are cancelled. Its accepted calls go on.')}</p>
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

function RevokedCalls({ token, onClose }: { token: Revoked; onClose: () => void }): VNode {
  const { id, user, cancelled_calls: cancelled, continuing_calls: continuing } = token;
  const cancelRest = (): Promise<unknown> => post(path`v1/tokens/${id}/revoke`, { cancel_calls: true });
  return (
    <Dialog
      title={t('Revoked a token of {user}', { user })}
      label={t('Cancel them too')}
      tone="danger"
      act={continuing.length > 0 ? cancelRest : undefined}
      closeLabel={t('Close')}
      onClose={onClose}
    >
      <CallLinks title={t('Cancelled these calls:')} ids={cancelled} />
      <CallLinks title={t('These accepted calls go on:')} ids={continuing} />
    </Dialog>
  );
}

function CallLinks({ title, ids }: { title: string; ids: string[] }): VNode | null {
  if (ids.length === 0) return null;
  return (
    <section aria-label={title}>
      <p>{title}</p>
      <ul>
        {ids.map((id) => (
          <li key={id}>
            <a class="mono" href={link(['calls', id])}>
              {id}
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}

function lastUse({ last_used_at }: Token): ComponentChildren {
  return last_used_at ? <When at={last_used_at} /> : t('No record');
}

function activeThenNewest(a: Token, b: Token): number {
  return Number(b.status === 'active') - Number(a.status === 'active') || b.created_at.localeCompare(a.created_at);
}
