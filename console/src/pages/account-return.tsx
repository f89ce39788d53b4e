import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { FlowFailure } from '../../../src/secrets/oauth/flows.js';
import { path, post } from '../api.js';
import { type Place, setQuery } from '../place.js';
import { useAction } from '../requests.js';
import { Code } from '../ui/code.js';
import { Failure } from '../ui/states.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';
import { Connect, useBegun } from './accounts.js';

/** What the server's OAuth callback puts in the address. */
export interface Return {
  name: string;
  code: string | undefined;
  failure: string | undefined;
}

/** Anyone can write such an address, so it holds no free text. */
export function returnAt({ parts, query: { account = '', code, failure } }: Place): Return | undefined {
  const isReturn = parts[0] === 'secrets' && /^\w*$/.test(account) && (failure || /^[\da-f]+$/.test(code ?? ''));
  return isReturn ? { name: account, code: failure ? undefined : code, failure } : undefined;
}

/** Finishes a connection. It does so unasked only in the tab that began it, and the server only for the user who did. */
export function AccountReturn({ place, onConnected }: { place: Place; onConnected: () => void }): VNode | null {
  const viewer = useViewer();
  const [back] = useState(() => returnAt(place));
  const [begun, , forget] = useBegun();
  const [ours] = useState(back && begun && [begun.name, ''].includes(back.name) ? begun : undefined);
  const [connected, setConnected] = useState(false);
  const action = useAction();
  const clearAddress = (): void => setQuery({ account: undefined, code: undefined, failure: undefined });
  const finish = (): void =>
    action.run(async () => {
      await post(path`v1/me/secrets/${back?.name ?? ''}/confirm`, { code: back?.code });
      clearAddress();
      forget();
      setConnected(true);
      onConnected();
    });
  useEffect(() => {
    if (back?.failure) clearAddress();
    else if (ours) finish();
  }, []);

  if (!back) return null;
  const name = back.name || ours?.name;
  const goBack = ours && !ours.from.startsWith('#/secrets') && (
    <a class="button" href={ours.from}>
      {t('Back to where you were')}
    </a>
  );
  if (connected) {
    return (
      <div class="notice good spread" role="status">
        <span>{t('{name} is connected. Your calls use this account from now on.', { name: back.name })}</span>
        {goBack}
      </div>
    );
  }
  if (back.failure) {
    return (
      <div class="notice warn spread" role="alert">
        <span>{whyNot(back.failure)}</span>
        <div class="row">
          {name && <Connect name={name} again />}
          {goBack}
        </div>
      </div>
    );
  }
  if (action.error) return <Failure error={action.error} />;
  return (
    <div class="notice stack" role="status">
      <div class="spread">
        <span>
          {t('Finish connecting {name} as {user}, if you began this yourself.', { name: back.name, user: viewer.id })}
        </span>
        <button type="button" class="primary" aria-busy={action.busy} onClick={finish}>
          {t('Finish')}
        </button>
      </div>
      {!ours && <ConfirmationCode code={back.code ?? ''} />}
    </div>
  );
}

/** For a tab with no token: the connection was begun by a program, or under another of the server's addresses. */
export function ReturnBeforeSignIn({ back: { name, code, failure } }: { back: Return }): VNode {
  if (failure) return <p class="notice warn">{whyNot(failure)}</p>;
  return (
    <div class="notice stack">
      {t('Sign in to finish connecting {name}.', { name })}
      <ConfirmationCode code={code ?? ''} />
    </div>
  );
}

function ConfirmationCode({ code }: { code: string }): VNode {
  return (
    <details>
      <summary>{t('I began this in another program')}</summary>
      <p>
        {t(
          'Confirm there with this code. Give it to nobody else: whoever made the link could use it to act with your account.',
        )}
      </p>
      <Code text={code} />
    </details>
  );
}

function whyNot(failure: string): string {
  const reasons: Record<FlowFailure, string> = {
    declined: t('You declined at the provider, so nothing was connected.'),
    expired: t('That link has been used or has expired, so it connected nothing.'),
    refused: t("The provider refused the request, so nothing was connected. Skillyard's log says why."),
    no_token: t("The provider gave no token, so nothing was connected. Skillyard's log says why."),
    other_provider: t('The answer came from another provider, so nothing was connected.'),
  };
  return Object.hasOwn(reasons, failure) ? reasons[failure as FlowFailure] : reasons.expired;
}
