import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { keepToken } from '../api.js';
import { usePlace } from '../place.js';
import { useAction } from '../requests.js';
import { Code } from '../ui/code.js';
import { Field, textOf } from '../ui/controls.js';
import { Failure } from '../ui/states.js';
import { fetchViewer, type Viewer } from '../viewer.js';
import { t } from '../words.js';
import { returnAt, ReturnBeforeSignIn } from './account-return.js';

interface Props {
  reason: Error | undefined;
  switches: VNode;
  onSignedIn: (viewer: Viewer) => void;
}

export function SignIn({ reason, switches, onSignedIn }: Props): VNode {
  const action = useAction();
  const back = returnAt(usePlace());
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);

  const signIn = async (typed: string): Promise<void> => {
    const token = typed.replace(/^bearer\s+/i, '');
    if (!/^[ -~]+$/.test(token)) throw new Error(t('That is not a token. Paste it again, with nothing around it.'));
    keepToken(token);
    try {
      onSignedIn(await fetchViewer());
    } catch (error) {
      keepToken(undefined);
      throw error;
    }
  };

  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          const token = textOf(new FormData(event.currentTarget), 'token');
          action.run(() => signIn(token));
        }}
      >
        <h1 class="brand">
          <img src="console/icon.svg" alt="" />
          Skillyard
        </h1>
        {back && <ReturnBeforeSignIn back={back} />}
        <Field label={t('Token')} hint={t('Kept in this tab only, until you close it or sign out.')}>
          <input ref={field} name="token" type="password" autocomplete="off" required />
        </Field>
        <Failure error={action.error ?? (action.busy ? undefined : reason)} />
        <button type="submit" class="primary" aria-busy={action.busy}>
          {t('Sign in')}
        </button>
        <details>
          <summary>{t('Where do I get a token?')}</summary>
          <p class="muted">
            {t('The server shows the admin token at its first start. An operator makes others in the project folder:')}
          </p>
          <Code text="skillyard token create --user NAME --role ROLE" />
        </details>
      </form>
      {switches}
    </main>
  );
}
