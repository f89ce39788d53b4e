import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { PendingApproval } from '../../src/core/call-record.js';
import type { MarketRights } from '../../src/extensions/market/submission.js';
import { Approvals } from './pages/approvals.js';
import { Audit } from './pages/audit.js';
import { CallPage } from './pages/call.js';
import { Calls } from './pages/calls.js';
import { Catalog } from './pages/catalog.js';
import { Market } from './pages/market/market.js';
import { Overview } from './pages/overview.js';
import { Secrets } from './pages/secrets.js';
import { Servers } from './pages/servers.js';
import { SkillPage } from './pages/skill/skill.js';
import { Tokens } from './pages/tokens.js';
import { useUnsettled } from './pages/unknown-outcomes.js';
import { link, type Place, usePlace } from './place.js';
import { useGet } from './requests.js';
import { Icon, type IconName } from './ui/icon.js';
import { Await, Empty, Failure } from './ui/states.js';
import { useViewer } from './viewer.js';
import { t } from './words.js';

interface Section {
  name: IconName;
  title: string;
  open: boolean;
  listed?: boolean;
  waiting?: number;
  page: (place: Place) => VNode;
}

export function Shell({ switches, onSignOut }: { switches: VNode; onSignOut: () => void }): VNode {
  const viewer = useViewer();
  const place = usePlace();
  const sections = useSections(place);
  const [menuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const [name, subject] = place.parts;
  const section = name === undefined ? sections[0] : sections.find((candidate) => candidate.name === name);
  const pageKey = `${name}/${subject}`;
  const leave = viewer.anonymous ? t('Sign in') : t('Sign out');
  const shownKey = useRef(pageKey);

  useLayoutEffect(() => {
    if (shownKey.current === pageKey) return;
    shownKey.current = pageKey;
    setMenuOpen(false);
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [pageKey]);
  useEffect(() => {
    document.title = [subject, section?.title, 'Skillyard'].filter(Boolean).join(' · ');
  });

  return (
    <div class="shell">
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        {t('Skip to content')}
      </button>
      <header class="side" data-open={menuOpen}>
        <a class="brand" href="#/">
          <img src="console/icon.svg" alt="" />
          Skillyard
        </a>
        <button
          type="button"
          class="quiet menu"
          aria-label={t('Menu')}
          aria-expanded={menuOpen}
          onClick={() => setMenuOpen(!menuOpen)}
        >
          <Icon name="menu" />
        </button>
        <nav>
          {sections
            .filter(({ listed = true }) => listed)
            .map((item) => (
              <a key={item.name} href={link([item.name])} aria-current={item === section ? 'page' : undefined}>
                <Icon name={item.name} />
                {item.title}
                {item.waiting ? <span class="badge warn">{item.waiting}</span> : null}
              </a>
            ))}
        </nav>
        <div class="account">
          {switches}
          <div class="spread">
            <div class="clip">
              <strong title={viewer.id}>{viewer.id}</strong>
              <small>{viewer.roles.join(', ') || t('No roles')}</small>
            </div>
            <button type="button" class="quiet" title={leave} aria-label={leave} onClick={onSignOut}>
              {viewer.anonymous ? leave : <Icon name="leave" />}
            </button>
          </div>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Guarded key={pageKey}>
          {section?.page(place) ?? (
            <Empty title={t('No such page')}>{t('It does not exist, or your roles do not open it.')}</Empty>
          )}
        </Guarded>
      </main>
    </div>
  );
}

function useSections({ parts: [shown] }: Place): Section[] {
  const { admin, anonymous } = useViewer();
  const known = !anonymous;
  const approvals = useGet<{ items: PendingApproval[] }>(known ? 'v1/approvals' : undefined, 15_000);
  const market = useGet<MarketRights>(known ? 'v1/market' : undefined);
  const unsettled = useUnsettled(admin, shown === 'approvals');
  const servers = useGet<{ items: unknown[] }>(known ? 'v1/servers' : undefined);
  const waiting = (approvals.data?.items.length ?? 0) + (unsettled.data?.items.length ?? 0);
  const sections: Section[] = [
    { name: 'overview', title: t('Overview'), open: known, page: ({ query }) => <Overview query={query} /> },
    {
      name: 'skills',
      title: t('Skills'),
      open: true,
      page: ({ parts: [, ref, tab], query }) =>
        ref ? <SkillPage reference={ref} tab={tab} query={query} /> : <Catalog query={query} />,
    },
    {
      name: 'calls',
      title: t('Calls'),
      open: known,
      page: ({ parts: [, id], query }) => (id ? <CallPage id={id} /> : <Calls query={query} />),
    },
    {
      name: 'approvals',
      title: t('Approvals'),
      open: known,
      // Nothing but the list itself tells that a role may approve.
      listed: admin || waiting > 0,
      waiting,
      page: () => <Approvals approvals={approvals} unsettled={unsettled} />,
    },
    {
      name: 'market',
      title: t('Marketplace'),
      open: known,
      listed: admin || Boolean(market.data?.may_submit || market.data?.may_review || market.data?.may_install),
      page: (place) => <Await of={market}>{(rights) => <Market rights={rights} place={place} />}</Await>,
    },
    {
      name: 'servers',
      title: t('MCP servers'),
      open: known,
      listed: Boolean(servers.data?.items.length),
      page: () => <Servers />,
    },
    { name: 'secrets', title: t('Secrets'), open: known, page: (place) => <Secrets place={place} /> },
    { name: 'tokens', title: t('Tokens'), open: admin, page: () => <Tokens /> },
    { name: 'audit', title: t('Audit log'), open: admin, page: ({ query }) => <Audit query={query} /> },
  ];
  return sections.filter(({ open }) => open);
}

/** A page that cannot be drawn leaves the navigation working. */
function Guarded({ children }: { children: ComponentChildren }): VNode {
  const [error, reset] = useErrorBoundary() as [Error | undefined, () => void];
  return error ? <Failure error={error} onRetry={reset} /> : <>{children}</>;
}
