import type { VNode } from 'preact';
import type { ErrorBody } from '../../../src/core/errors.js';
import type { Account } from '../../../src/secrets/oauth/accounts.js';
import { path, post, remove } from '../api.js';
import { type Draft, useDraft } from '../drafts.js';
import { useAction, useGet } from '../requests.js';
import { Ask } from '../ui/controls.js';
import { Badge, Card, When } from '../ui/layout.js';
import { Failure } from '../ui/states.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';

/** The connection that this user began in this tab, and the place that they left for it. */
export function useBegun(): Draft<{ name: string; from: string } | undefined> {
  return useDraft<{ name: string; from: string } | undefined>('connecting', undefined);
}

/** Leaves for the provider in this tab, since another tab would lack the token that finishes the connection. */
export function Connect({ name, again, urgent = true }: { name: string; again: boolean; urgent?: boolean }): VNode {
  const action = useAction();
  const [begun, setBegun] = useBegun();
  const leave = async (): Promise<void> => {
    const { url } = await post<{ url: string }>(path`v1/me/secrets/${name}/connect`);
    setBegun({ name, from: begun?.name === name && location.hash === '#/secrets' ? begun.from : location.hash });
    location.assign(url);
  };
  return (
    <>
      <Failure error={action.error} />
      <button
        type="button"
        class={urgent ? 'primary' : undefined}
        aria-busy={action.busy}
        onClick={() => action.run(leave)}
      >
        {again ? t('Connect again') : t('Connect')}
      </button>
    </>
  );
}

export function Accounts({ accounts, onChange }: { accounts: Account[]; onChange: () => void }): VNode | null {
  if (accounts.length === 0) return null;
  const badges = {
    connected: <Badge tone="good">{t('Connected')}</Badge>,
    ended: <Badge tone="bad">{t('Ended')}</Badge>,
    not_connected: <Badge>{t('Not connected')}</Badge>,
  };
  return (
    <Card title={t('Your accounts')}>
      <ul class="lines wrapping" aria-label={t('Your accounts')}>
        {accounts.map(({ name, provider, scopes, skills, state, connected_at, has_value }) => (
          <li key={name}>
            <span>
              <code class="name">{name}</code> {badges[state]}{' '}
              {state === 'connected' && connected_at && (
                <span class="muted">
                  <When at={connected_at} />
                </span>
              )}
              {state === 'ended' && <small>{t('Calls that need it fail until you connect again.')}</small>}
              {has_value && <small>{t('Until you connect it, your calls use a stored value.')}</small>}
              <small>{[provider, ...scopes].join(' · ')}</small>
              <small class="clip">{t('Used by {skills}', { skills: skills.join(', ') })}</small>
            </span>
            <div class="row">
              <Connect name={name} again={state !== 'not_connected'} urgent={state !== 'connected'} />
              {state !== 'not_connected' && (
                <Ask
                  label={t('Disconnect')}
                  tone="danger"
                  title={t('Disconnect {name}?', { name })}
                  act={() => remove(path`v1/me/secrets/${name}`).then(onChange)}
                >
                  <p>
                    {t('Skillyard forgets its tokens. To withdraw your consent too, do that at {provider}.', {
                      provider,
                    })}
                  </p>
                </Ask>
              )}
            </div>
          </li>
        ))}
      </ul>
    </Card>
  );
}

/** Offers to connect each account for whose lack a call failed. */
export function MissingAccounts({ error }: { error: ErrorBody | undefined }): VNode {
  const { anonymous } = useViewer();
  const secrets = error?.code === 'SECRET_MISSING' ? error.details.secrets : undefined;
  const lacking = ((secrets ?? []) as { name: string; connect?: true }[]).filter(({ connect }) => connect);
  const mayLack = !anonymous && lacking.length > 0;
  const accounts = useGet<{ items: Account[] }>(mayLack ? 'v1/me/accounts' : undefined).data?.items ?? [];
  return (
    <>
      {accounts
        .filter(({ name, state }) => state !== 'connected' && lacking.some((secret) => secret.name === name))
        .map(({ name, provider, state }) => (
          <div key={name} class="notice warn spread">
            <span>
              {state === 'not_connected'
                ? t('This needs your account at {provider}.', { provider })
                : t('Your connection to {provider} has ended.', { provider })}
            </span>
            <Connect name={name} again={state !== 'not_connected'} />
          </div>
        ))}
    </>
  );
}
