import type { VNode } from 'preact';
import type { Changes as Differences } from '../../../../src/extensions/market/submission.js';
import { Card, Facts } from '../../ui/layout.js';
import { type Phrase, t } from '../../words.js';

type Change = Differences['permissions'][number];

const TITLES: Record<string, Phrase> = {
  roles: 'Roles',
  hosts: 'Hosts',
  secrets: 'Secrets',
  libraries: 'Libraries',
  mcp_server: 'MCP server',
  dependencies: 'May call',
  fallback: 'Fallback',
  events: 'Emits',
  triggers: 'Started by',
  side_effects: 'Effects',
  approval: 'Approval',
  anonymous_callers: 'Anonymous',
  tags: 'Tags',
  group: 'Group',
  memory: 'Memory',
  scratch: 'Scratch folder',
  install_scripts: 'Install scripts',
  programs: 'Programs',
  data: 'Lasting data',
  folders: 'Folders',
  isolation: 'Processes',
  cache: 'Cache',
};
/** Shown even where there are none, since a reviewer looks for them. */
const ALWAYS = ['roles', 'hosts', 'secrets'];

export function Changes({ changes: { against, roles, permissions, libraries } }: { changes: Differences }): VNode {
  const all = [roles ?? [], permissions, libraries ?? []].flat();
  const leads = ({ name, added, removed }: Change): boolean =>
    ALWAYS.includes(name) || added.length + removed.length > 0;
  const unchanged = all.filter((change) => !leads(change) && change.kept.length > 0);
  return (
    <Card
      title={t('Change in permissions')}
      actions={<small>{against ? t('Against {version}', { version: against }) : t('A new skill')}</small>}
    >
      <Facts facts={all.filter(leads).map(factOf)} />
      {unchanged.length > 0 && (
        <details>
          <summary>{t('Unchanged')}</summary>
          <Facts facts={unchanged.map(factOf)} />
        </details>
      )}
    </Card>
  );
}

function factOf({ name, added, removed, kept }: Change): [string, VNode] {
  const title = TITLES[name];
  return [
    title ? t(title) : name,
    <span class="row tight">
      {added.map((value) => (
        <ins key={value} class="chip mono">{`+ ${value}`}</ins>
      ))}
      {removed.map((value) => (
        <del key={value} class="chip mono">{`− ${value}`}</del>
      ))}
      {kept.map((value) => (
        <code key={value} class="chip">
          {value}
        </code>
      ))}
      {added.length + removed.length + kept.length === 0 && (
        <span class="muted">{name === 'roles' ? t('Admins only') : t('None')}</span>
      )}
    </span>,
  ];
}
