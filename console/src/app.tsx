import type { VNode } from 'preact';
import { useEffect, useReducer, useState } from 'preact/hooks';
import { type ApiError, keepToken, TOKEN_REFUSED } from './api.js';
import { guardDoubleClicks } from './double-clicks.js';
import { discardDrafts } from './drafts.js';
import { returnAt } from './pages/account-return.js';
import { SignIn } from './pages/sign-in.js';
import { usePlace } from './place.js';
import { Shell } from './shell.js';
import { Loading } from './ui/states.js';
import { Switches } from './ui/switches.js';
import { fetchViewer, type Viewer, ViewerContext } from './viewer.js';
import { t } from './words.js';

type Session = { viewer: Viewer } | { reason?: Error };

export function App(): VNode {
  const [session, setSession] = useState<Session>();
  const [, redraw] = useReducer<number, void>((round) => round + 1, 0);
  const place = usePlace();

  useEffect(guardDoubleClicks, []);
  useEffect(() => {
    const onRefused = (): void =>
      setSession({ reason: new Error(t('The token has expired or was revoked. Sign in again.')) });
    addEventListener(TOKEN_REFUSED, onRefused);
    fetchViewer().then(
      (viewer) => setSession({ viewer }),
      (error: ApiError) => setSession((last) => last ?? (error.code === 'UNAUTHENTICATED' ? {} : { reason: error })),
    );
    return () => removeEventListener(TOKEN_REFUSED, onRefused);
  }, []);

  if (!session) return <Loading />;
  const switches = <Switches onChange={() => redraw()} />;
  if (!('viewer' in session) || (session.viewer.anonymous && returnAt(place))) {
    const reason = 'reason' in session ? session.reason : undefined;
    return <SignIn reason={reason} switches={switches} onSignedIn={(viewer) => setSession({ viewer })} />;
  }
  const signOut = (): void => {
    keepToken(undefined);
    discardDrafts();
    setSession({});
  };
  return (
    <ViewerContext.Provider value={session.viewer}>
      <Shell switches={switches} onSignOut={signOut} />
    </ViewerContext.Provider>
  );
}
