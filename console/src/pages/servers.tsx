import type { VNode } from 'preact';
import type { ServerState } from '../../../src/kinds/mcp/server-states.js';
import { path, post } from '../api.js';
import { callerName } from '../format.js';
import { link } from '../place.js';
import { type Loaded, useAction, useGet } from '../requests.js';
import { Badge, Card, Facts, Heading, Names, When } from '../ui/layout.js';
import { Await, Empty, Failure } from '../ui/states.js';
import { useViewer } from '../viewer.js';
import { t } from '../words.js';
import { Connect } from './accounts.js';

const REFRESH_MS = 10_000;

export function Servers(): VNode {
  const { admin } = useViewer();
  const servers = useServers();
  return (
    <>
      <Heading title={t('MCP servers')}>
        {admin
          ? t('The imported servers. Each starts when one of its tools is called.')
          : t('The imported servers whose tools you may call, as your own calls find them.')}
      </Heading>
      <Await of={servers}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty title={t('No MCP servers')} />
          ) : (
            items.map((server) => <ServerCard key={server.skills[0]} server={server} onChange={servers.reload} />)
          )
        }
      </Await>
    </>
  );
}

/** The server that a skill is a tool of. */
export function ServerOf({ id }: { id: string }): VNode | null {
  const servers = useServers();
  const server = servers.data?.items.find(({ skills }) => skills.includes(id));
  return server ? <ServerCard server={server} onChange={servers.reload} /> : null;
}

function useServers(): Loaded<{ items: ServerState[] }> {
  return useGet(useViewer().anonymous ? undefined : 'v1/servers', REFRESH_MS);
}

function ServerCard({ server, onChange }: { server: ServerState; onChange: () => void }): VNode {
  const { prefix, source, skills, state, error, account, sessions, changed_tools: changed, compared_at } = server;
  const { admin } = useViewer();
  const comparing = useAction();
  const compare = (): void => comparing.run(() => post(path`v1/servers/${prefix}/compare`).then(onChange));
  const badges = {
    running: <Badge tone="good">{t('Running')}</Badge>,
    stopped: <Badge>{t('Idle')}</Badge>,
    failed: <Badge tone="bad">{t('Failed')}</Badge>,
    needs_sign_in: <Badge tone="warn">{t('Needs sign-in')}</Badge>,
  };
  const users = sessions.map(({ user, tenant }) => (user ? callerName({ caller: user, tenant }) : t('All callers')));
  return (
    <Card
      title={
        <>
          {prefix} {badges[state]} {changed.length > 0 && <Badge tone="warn">{t('Tools changed')}</Badge>}
        </>
      }
      actions={
        admin && (
          <button type="button" aria-busy={comparing.busy} onClick={compare}>
            {t('Compare its tools')}
          </button>
        )
      }
    >
      <Failure error={comparing.error} />
      {error !== undefined && <p class="notice bad">{t('Its last call failed: {error}', { error })}</p>}
      {state === 'needs_sign_in' && account && (
        <div class="notice warn spread">
          <span>{t('Its tools need your own account.')}</span>
          <Connect name={account} again={false} />
        </div>
      )}
      {changed.length > 0 && (
        <div class="notice warn">
          {changed.map(({ skill, change }) => (
            <p key={skill}>
              {change === 'removed'
                ? t('The server no longer has {skill}.', { skill })
                : t('The server now describes {skill} differently. The imported form stays in use.', { skill })}
            </p>
          ))}
          <p>{t('An operator accepts such changes by importing the server again.')}</p>
        </div>
      )}
      <Facts
        facts={[
          [t('Source'), source && <code>{source}</code>],
          [
            t('Tools'),
            <span class="row tight">
              {skills.map((id) => (
                <a key={id} class="chip" href={link(['skills', id])}>
                  {id}
                </a>
              ))}
            </span>,
          ],
          [t('Runs for'), state === 'running' && <Names names={[...new Set(users)]} none="" />],
          [t('Tools compared'), compared_at ? <When at={compared_at} /> : t('Not since the import')],
        ]}
      />
    </Card>
  );
}
